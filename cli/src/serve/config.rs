//! The file of `--config`: policies and clients, turned into the options of `JWT.CHECK`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use hyper::header::{self, HeaderName};
use serde::Deserialize;
use toml::Value;

use crate::demands::{DEFAULT_REALM, Demands};
use crate::text::{decode, read_file};

const DEFAULT_POLICY: &str = "default";

/// These headers frame the answer, so no claim may set them.
const RESERVED_HEADERS: [HeaderName; 4] =
    [header::CONTENT_LENGTH, header::TRANSFER_ENCODING, header::CONNECTION, header::CACHE_CONTROL];

pub struct Config {
    pub policies: BTreeMap<String, Policy>,
    pub clients: BTreeMap<String, Client>,
    /// The realms that the file uses. There is always one.
    pub realms: BTreeSet<String>,
}

pub struct Policy {
    pub route: String,
    pub options: Vec<String>,
    /// The demanded scopes, with spaces between them.
    pub scope: String,
    pub cookie: Option<String>,
    /// Each header for the application, with the path of its claim.
    pub headers: Vec<(HeaderName, String)>,
}

pub struct Client {
    pub secret: String,
    pub options: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    realm: Option<String>,
    policy: BTreeMap<String, PolicyTable>,
    client: BTreeMap<String, ClientTable>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct PolicyTable {
    realm: Option<String>,
    scope: Vec<String>,
    claim: BTreeMap<String, Value>,
    any_of: BTreeMap<String, Value>,
    typ: Option<String>,
    cookie: Option<String>,
    headers: Option<BTreeMap<String, String>>,
    allow_bound: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct ClientTable {
    realm: Option<String>,
    secret_file: PathBuf,
}

impl Config {
    pub fn load(path: Option<&Path>) -> anyhow::Result<Self> {
        let Some(path) = path else { return Self::new(File::default(), Path::new("")) };
        let text = decode(&read_file(path)?);
        // The parser's own message shows the line, where somebody may have put a secret.
        let file = toml::from_str(&text).map_err(|error| {
            let line = text[..error.span().map_or(0, |span| span.start)].split('\n').count();
            anyhow!("line {line}: {}", error.message())
        });
        let config = file.and_then(|file| Self::new(file, path.parent().unwrap_or(path)));
        config.with_context(|| path.display().to_string())
    }

    fn new(mut file: File, folder: &Path) -> anyhow::Result<Self> {
        if file.policy.is_empty() {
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
        for (name, ClientTable { realm, secret_file }) in file.client {
            let bytes = read_file(&folder.join(secret_file)).context(format!("client {name:?}"))?;
            let secret = decode(&bytes).trim().to_owned();
            ensure!(!secret.is_empty(), "client {name:?}: its secret-file is empty");
            let options = check_options(&Demands::default(), &use_realm(realm))?;
            clients.insert(name, Client { secret, options });
        }
        for realm in realms.iter().filter(|realm| *realm != "*") {
            let is_allowed = |letter| matches!(letter, 'a'..='z' | '0'..='9' | '-');
            let is_name = !realm.is_empty() && realm.chars().all(is_allowed);
            ensure!(is_name, "realm {realm:?}: a realm is \"*\", or consists of a-z, 0-9 and -");
        }
        Ok(Self { policies, clients, realms })
    }
}

impl PolicyTable {
    fn into_policy(self, name: &str, realm: &str) -> anyhow::Result<Policy> {
        let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter);
        let is_name = !name.is_empty() && name.chars().all(is_allowed);
        ensure!(is_name, "a policy's name consists of letters, digits, - and _");
        let usual = || BTreeMap::from([("X-Auth-Subject".into(), "sub".into())]);
        let header = |(name, path): (String, String)| match HeaderName::try_from(&name) {
            Ok(header) if !RESERVED_HEADERS.contains(&header) => Ok((header, path)),
            _ => Err(anyhow!("{name:?} cannot be the name of a claim's header")),
        };
        Ok(Policy {
            route: format!("/check/{name}"),
            options: check_options(&self.demands()?, realm)?,
            scope: self.scope.join(" "),
            cookie: self.cookie,
            headers: self
                .headers
                .unwrap_or_else(usual)
                .into_iter()
                .map(header)
                .collect::<Result<_, _>>()?,
        })
    }

    fn demands(&self) -> anyhow::Result<Demands> {
        let mut demands = Demands { typ: self.typ.clone(), ..Demands::default() };
        for scope in &self.scope {
            // A 403 names the scopes in a header, so they keep to RFC 6749 section 3.3.
            let is_allowed = |letter: char| letter.is_ascii_graphic() && !"\"\\".contains(letter);
            let is_scope = !scope.is_empty() && scope.chars().all(is_allowed);
            ensure!(is_scope, "{scope:?} is not one scope: write [\"read\", \"write\"]");
            demands.scopes.push(scope.clone());
        }
        for (claim, value) in &self.claim {
            demands.claims.push((claim.clone(), claim_value(claim, value)?));
        }
        for (claim, values) in &self.any_of {
            let values = values.as_array().map_or(std::slice::from_ref(values), Vec::as_slice);
            let values = values.iter().map(|value| claim_value(claim, value));
            demands.any_of.push((claim.clone(), values.collect::<Result<_, _>>()?));
        }
        // Nobody here has checked a bound token's proof.
        demands.absent_claims.extend((!self.allow_bound).then(|| "cnf".into()));
        Ok(demands)
    }
}

/// Every check asks for the cause, which tells whether an unknown key is worth a wait.
fn check_options(demands: &Demands, realm: &str) -> anyhow::Result<Vec<String>> {
    Ok([demands.options(realm)?, vec!["WITHCAUSE".into()]].concat())
}

fn claim_value(claim: &str, value: &Value) -> anyhow::Result<String> {
    Ok(match value {
        Value::String(text) => text.clone(),
        Value::Integer(number) => number.to_string(),
        Value::Boolean(truth) => truth.to_string(),
        Value::Table(_) => bail!("the claim {claim:?} has a table: put a path with dots in quotes"),
        Value::Array(_) => bail!("the claim {claim:?} has a list: use any-of for a choice"),
        _ => bail!("the claim {claim:?} takes a string, a whole number, true or false"),
    })
}
