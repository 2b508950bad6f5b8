//! The file of `--config`: policies and clients.

mod policy;
mod question;
mod resource;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
pub use policy::Policy;
use policy::PolicyTable;
use question::Binding;
pub use question::Question;
use resource::Metadata;
pub use resource::{METADATA_PATH, PROOF_ALGORITHMS};
use serde::Deserialize;

use crate::demands::{DEFAULT_REALM, Demands};
use crate::text::{decode, read_file};

const DEFAULT_POLICY: &str = "default";

pub struct Config {
    pub policies: BTreeMap<String, Policy>,
    pub clients: BTreeMap<String, Client>,
    /// The realms that the file uses. There is always one.
    pub realms: BTreeSet<String>,
    /// Under each resource's path.
    pub metadata: BTreeMap<String, Metadata>,
    /// Otherwise it has the one policy that any valid token passes.
    names_policies: bool,
}

pub struct Client {
    pub secret: String,
    pub question: Question,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    realm: Option<String>,
    policy: BTreeMap<String, PolicyTable>,
    client: BTreeMap<String, ClientTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct ClientTable {
    realm: Option<String>,
    secret_file: PathBuf,
    #[serde(default)]
    allow_bound: bool,
}

impl Config {
    pub fn load(path: Option<&Path>) -> anyhow::Result<Self> {
        let Some(path) = path else { return Self::new(File::default(), Path::new("")) };
        let file = File::parse(&decode(&read_file(path)?));
        let config = file.and_then(|file| Self::new(file, path.parent().unwrap_or(path)));
        config.with_context(|| path.display().to_string())
    }

    /// A file that is half written must not turn into the policy that demands nothing.
    pub fn reload(&self, path: &Path) -> anyhow::Result<Self> {
        let new = Self::load(Some(path))?;
        let has_lost_policies = self.names_policies && !new.names_policies;
        ensure!(!has_lost_policies, "{}: it has no policy any more", path.display());
        Ok(new)
    }

    fn new(mut file: File, folder: &Path) -> anyhow::Result<Self> {
        let names_policies = !file.policy.is_empty();
        if !names_policies {
            file.policy.insert(DEFAULT_POLICY.into(), PolicyTable::default());
        }
        let mut realms = BTreeSet::from_iter(file.realm.clone());
        let mut use_realm = |named: Option<String>| {
            let realm = named.or(file.realm.clone()).unwrap_or(DEFAULT_REALM.into());
            realms.insert(realm.clone());
            realm
        };
        let (mut policies, mut clients) = (BTreeMap::new(), BTreeMap::new());
        for (name, mut table) in file.policy {
            let realm = use_realm(table.realm.take());
            let policy = table.into_policy(&name, &realm).context(format!("policy {name:?}"))?;
            policies.insert(name, policy);
        }
        for (name, mut table) in file.client {
            let realm = use_realm(table.realm.take());
            let client = table.into_client(&realm, folder).context(format!("client {name:?}"))?;
            clients.insert(name, client);
        }
        for realm in realms.iter().filter(|realm| *realm != "*") {
            let is_allowed = |letter| matches!(letter, 'a'..='z' | '0'..='9' | '-');
            let is_name = !realm.is_empty() && realm.chars().all(is_allowed);
            ensure!(is_name, "realm {realm:?}: a realm is \"*\", or consists of a-z, 0-9 and -");
        }
        let metadata = resource::metadata(policies.values())?;
        Ok(Self { policies, clients, realms, metadata, names_policies })
    }
}

impl File {
    fn parse(text: &str) -> anyhow::Result<Self> {
        // The parser's own message shows the line, where somebody may have put a secret.
        let file: Self = toml::from_str(text).map_err(|error| {
            let line = text[..error.span().map_or(0, |span| span.start)].split('\n').count();
            anyhow!("line {line}: {}", error.message())
        })?;
        let is_empty = file.realm.is_none() && file.policy.is_empty() && file.client.is_empty();
        ensure!(
            !is_empty,
            "the file is empty: to let every valid token pass, write [policy.default]"
        );
        Ok(file)
    }
}

impl ClientTable {
    fn into_client(self, realm: &str, folder: &Path) -> anyhow::Result<Client> {
        let secret = decode(&read_file(&folder.join(self.secret_file))?).trim().to_owned();
        ensure!(!secret.is_empty(), "its secret-file is empty");
        let binding = if self.allow_bound { Binding::Any } else { Binding::None };
        let question = Question::new(realm, &[], binding, || Ok(Demands::default()))?;
        Ok(Client { secret, question })
    }
}
