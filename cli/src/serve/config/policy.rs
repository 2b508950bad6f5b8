//! A `[policy.<name>]` table.

use std::collections::BTreeMap;

use anyhow::{anyhow, bail, ensure};
use hyper::header::{self, HeaderName};
use serde::Deserialize;
use toml::Value;

use super::question::{Binding, Question};
use super::resource::Resource;
use crate::demands::Demands;

/// These headers frame the answer, so no claim may set them.
const RESERVED_HEADERS: [HeaderName; 4] =
    [header::CONTENT_LENGTH, header::TRANSFER_ENCODING, header::CONNECTION, header::CACHE_CONTROL];

pub struct Policy {
    pub route: String,
    pub as_bearer: Question,
    pub with_proof: Question,
    pub scopes: Vec<String>,
    /// The header that holds the token.
    pub header: HeaderName,
    pub cookie: Option<String>,
    /// Each header for the application, with the path of its claim.
    pub headers: Vec<(HeaderName, String)>,
    pub resource: Option<Resource>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct PolicyTable {
    pub realm: Option<String>,
    scope: Vec<String>,
    claim: BTreeMap<String, Value>,
    any_of: BTreeMap<String, Value>,
    typ: Option<String>,
    audience: Option<Vec<String>>,
    header: Option<String>,
    cookie: Option<String>,
    headers: Option<BTreeMap<String, String>>,
    allow_bound: bool,
    resource: Option<String>,
    authorization_servers: Vec<String>,
    require_dpop: bool,
}

impl PolicyTable {
    pub fn into_policy(self, name: &str, realm: &str) -> anyhow::Result<Policy> {
        let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter);
        let is_name = !name.is_empty() && name.chars().all(is_allowed);
        ensure!(is_name, "a policy's name consists of letters, digits, - and _");
        ensure!(self.audience != Some(Vec::new()), "audience is empty, so no token could pass");
        let audiences = self.audience.as_deref().unwrap_or_default();
        let question = |binding| Question::new(realm, audiences, binding, || self.demands());
        let token_header = self.header.as_deref().unwrap_or("authorization");
        Ok(Policy {
            route: format!("/check/{name}"),
            as_bearer: question(if self.allow_bound { Binding::ToTls } else { Binding::None })?,
            with_proof: question(Binding::Any)?,
            header: HeaderName::try_from(token_header)
                .map_err(|_| anyhow!("header takes a header's name, such as X-Amzn-Oidc-Data"))?,
            headers: self.claim_headers()?,
            resource: self.resource()?,
            scopes: self.scope,
            cookie: self.cookie,
        })
    }

    fn claim_headers(&self) -> anyhow::Result<Vec<(HeaderName, String)>> {
        let usual = BTreeMap::from([("X-Auth-Subject".into(), "sub".into())]);
        let header = |(name, path): (&String, &String)| match HeaderName::try_from(name) {
            Ok(header) if !RESERVED_HEADERS.contains(&header) => Ok((header, path.clone())),
            _ => Err(anyhow!("{name:?} cannot be the name of a claim's header")),
        };
        self.headers.as_ref().unwrap_or(&usual).iter().map(header).collect()
    }

    fn resource(&self) -> anyhow::Result<Option<Resource>> {
        let Some(url) = &self.resource else {
            let needs_one = self.require_dpop || !self.authorization_servers.is_empty();
            ensure!(!needs_one, "require-dpop and authorization-servers need a resource");
            return Ok(None);
        };
        let has_no_use = self.require_dpop && (self.allow_bound || self.cookie.is_some());
        ensure!(
            !has_no_use,
            "under require-dpop, neither allow-bound nor cookie lets a token pass"
        );
        Resource::new(url, &self.authorization_servers, self.require_dpop).map(Some)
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
        Ok(demands)
    }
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
