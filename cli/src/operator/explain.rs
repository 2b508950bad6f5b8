//! `redis-jwt explain`.

use std::io::{self, IsTerminal, Read};

use anyhow::ensure;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::output::{Output, Row};
use super::{moment, name_and_value};
use crate::demands::{DEFAULT_REALM, Demands};
use crate::redis::{Fields, Lane, Redis, field, text};
use crate::token::TokenCommand;

/// This leaves room for the module's longest token in UTF-16, and for some white space.
const LONGEST_INPUT: u64 = 3 << 20;

#[derive(clap::Args)]
pub struct Options {
    /// The token's realm, or * to pick it by the token's issuer
    #[arg(long, value_name = "NAME", default_value = DEFAULT_REALM)]
    realm: String,
    /// Demand this scope, as the service would
    #[arg(long, value_name = "SCOPE")]
    scope: Vec<String>,
    /// Demand that a claim has or contains this value
    #[arg(long, value_name = "NAME=VALUE", value_parser = name_and_value)]
    claim: Vec<(String, String)>,
    /// Demand that a claim has or contains one of these values
    #[arg(long, value_name = "NAME=VALUE,...", value_parser = name_and_value)]
    any_of: Vec<(String, String)>,
    /// Demand that the token lacks this claim
    #[arg(long, value_name = "NAME")]
    no_claim: Vec<String>,
    /// Demand this `typ` in the header
    #[arg(long, value_name = "TYPE")]
    typ: Option<String>,
    /// Accept a token with cnf, as if its proof were checked
    #[arg(long)]
    bound: bool,
    /// A token given as an argument is taken here, so that the refusal does not repeat it.
    #[arg(hide = true)]
    token: Vec<String>,
}

impl Options {
    fn demands(&self) -> Demands {
        let split = |values: &str| values.split(',').map(String::from).collect();
        let any_of = self.any_of.iter().map(|(claim, values)| (claim.clone(), split(values)));
        Demands {
            scopes: self.scope.clone(),
            claims: self.claim.clone(),
            any_of: any_of.collect(),
            typ: self.typ.clone(),
            absent_claims: self.no_claim.clone(),
            is_bound: self.bound,
        }
    }
}

/// The reply of `JWT.EXPLAIN`.
#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Explanation {
    status: String,
    detail: String,
    pub realm: Option<String>,
    signature: String,
    key: Option<String>,
    header: Option<Value>,
    claims: Option<Value>,
    #[serde(serialize_with = "as_object")]
    rules: Vec<(String, String)>,
    #[serde(serialize_with = "as_object")]
    pub key_names: Vec<(String, String)>,
    honoured_until: Option<i64>,
    cause: Option<String>,
    kid: Option<String>,
    thumbprint: Option<String>,
}

fn as_object<S: Serializer>(pairs: &[(String, String)], to: S) -> Result<S::Ok, S::Error> {
    to.collect_map(pairs.iter().map(|(name, value)| (name, value)))
}

impl Explanation {
    fn read(fields: &Fields) -> Self {
        let json = |name| {
            let text: String = field(fields, name)?;
            Some(serde_json::from_str(&text).unwrap_or(Value::String(text)))
        };
        Self {
            status: text(fields, "status"),
            detail: text(fields, "detail"),
            realm: field(fields, "realm"),
            signature: text(fields, "signature"),
            key: field(fields, "key"),
            header: json("header"),
            claims: json("claims"),
            rules: field(fields, "rules").unwrap_or_default(),
            key_names: field(fields, "key-names").unwrap_or_default(),
            honoured_until: field(fields, "honoured-until"),
            cause: field(fields, "cause"),
            kid: field(fields, "kid"),
            thumbprint: field(fields, "thumbprint"),
        }
    }

    /// Whether the token's claims are its issuer's, whatever has become of it since.
    pub fn check_trusted(&self) -> anyhow::Result<()> {
        let passes = |rule| self.rules.iter().any(|(name, result)| name == rule && result == "ok");
        let Self { status, detail, .. } = self;
        ensure!(passes("issuer") && passes("audience"), "the token is {status}: {detail}");
        Ok(())
    }
}

impl Row for Explanation {
    fn lines(&self) -> Vec<String> {
        let facts = [
            ("cause", self.cause.clone()),
            ("realm", self.realm.clone()),
            ("signature", Some(self.signature.clone())),
            ("key", self.key.clone()),
            ("thumbprint", self.thumbprint.clone()),
            ("honoured until", self.honoured_until.map(moment::shown)),
        ];
        let facts = facts.into_iter().filter_map(|(name, value)| Some((name.into(), value?)));
        let sections = [
            ("Token", facts.collect()),
            ("Header", members(self.header.as_ref())),
            ("Claims", members(self.claims.as_ref())),
            ("Rules, in the order in which they decide", self.rules.clone()),
            ("Redis keys that can speak against it", self.key_names.clone()),
        ];
        let mut lines = vec![format!("{}: {}", self.status, self.detail)];
        for (title, pairs) in sections.iter().filter(|(_, pairs)| !pairs.is_empty()) {
            lines.extend([String::new(), title.to_string()]);
            lines.extend(pairs.iter().map(|(name, value)| format!("  {name:14}  {value}")));
        }
        lines
    }
}

/// An object's members as text, with a date beside each time.
fn members(object: Option<&Value>) -> Vec<(String, String)> {
    let show = |(name, value): (&String, &Value)| {
        let is_time = ["auth_time", "exp", "iat", "nbf"].contains(&name.as_str());
        let date = value.as_f64().filter(|_| is_time).map(|time| moment::shown(time as i64));
        (name.clone(), date.map_or_else(|| value.to_string(), |date| format!("{value} ({date})")))
    };
    object.and_then(Value::as_object).into_iter().flatten().map(show).collect()
}

pub async fn run(redis: &Redis, out: &mut Output, options: Options) -> anyhow::Result<()> {
    ensure!(
        options.token.is_empty(),
        "the token goes on standard input, where no other user sees it: redis-jwt explain < FILE"
    );
    let words = options.demands().options(&options.realm)?;
    let explanation = ask(redis, &read_token(out)?, &words).await?;
    out.row(&explanation)?;
    ensure!(explanation.status != "error", "the module cannot decide: see `redis-jwt status`");
    Ok(())
}

pub async fn ask(redis: &Redis, token: &str, options: &[String]) -> anyhow::Result<Explanation> {
    let command = TokenCommand { name: "JWT.EXPLAIN", lane: Lane::Other, token, options };
    Ok(Explanation::read(&command.send(redis).await?))
}

pub fn read_token(out: &Output) -> anyhow::Result<String> {
    if io::stdin().is_terminal() {
        out.note("paste the token, and then press Enter and Ctrl-D");
    }
    let mut bytes = Vec::new();
    io::stdin().take(LONGEST_INPUT + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= LONGEST_INPUT, "the input is longer than any token: 1 MB");
    let text = crate::text::decode(&bytes);
    // A hash tag from a log would end up behind the one that is added for a cluster.
    let untagged = text.trim().strip_prefix('{').and_then(|rest| rest.rsplit_once('}'));
    let token =
        untagged.map(|(_, token)| token).filter(|token| !token.is_empty()).unwrap_or(text.trim());
    ensure!(!token.is_empty(), "there is no token on standard input");
    Ok(token.into())
}
