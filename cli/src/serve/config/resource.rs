//! A policy's public URL, and the metadata that clients find there (RFC 9728).

use std::collections::BTreeMap;

use anyhow::{Context, ensure};
use hyper::Uri;
use serde::Serialize;

use super::policy::Policy;

pub const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";

/// Those that `JWT.PROVE` takes.
pub const PROOF_ALGORITHMS: [&str; 11] = [
    "ES256", "ES384", "ES512", "EdDSA", "Ed25519", "PS256", "PS384", "PS512", "RS256", "RS384",
    "RS512",
];

pub struct Resource {
    /// As it was written, since clients compare it so.
    url: String,
    /// A proof's URL starts with this, whatever host a request names.
    pub origin: String,
    /// Without a final slash, which clients drop or keep as they please.
    path: String,
    authorization_servers: Vec<String>,
    pub requires_dpop: bool,
}

impl Resource {
    pub(super) fn new(url: &str, servers: &[String], requires_dpop: bool) -> anyhow::Result<Self> {
        let (origin, path) = split(url).context("resource")?;
        for server in servers {
            split(server).context("authorization-servers")?;
        }
        let authorization_servers = servers.into();
        Ok(Self { url: url.into(), origin, path, authorization_servers, requires_dpop })
    }

    pub fn metadata_url(&self) -> String {
        [&self.origin, METADATA_PATH, &self.path].concat()
    }
}

/// Into its origin and its path. The error does not show the URL, which may hold a password.
fn split(url: &str) -> anyhow::Result<(String, String)> {
    // A challenge has the URL in quotes.
    let is_plain =
        url.chars().all(|letter| letter.is_ascii_graphic() && !"\"\\?#".contains(letter));
    let parts = url.parse::<Uri>().ok().filter(|_| is_plain).and_then(|uri| {
        let scheme = uri.scheme_str().filter(|scheme| ["http", "https"].contains(scheme))?;
        let host = uri.authority().filter(|host| !host.as_str().contains('@'))?;
        Some((format!("{scheme}://{host}"), uri.path().trim_end_matches('/').into()))
    });
    parts.context("write a URL such as https://api.example.com/mcp, without a user, ? or #")
}

/// RFC 9728 section 2.
#[derive(Serialize)]
pub struct Metadata {
    resource: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    authorization_servers: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    scopes_supported: Vec<String>,
    bearer_methods_supported: [&'static str; 1],
    dpop_signing_alg_values_supported: &'static [&'static str],
    dpop_bound_access_tokens_required: bool,
}

/// Each resource's, under its path. Policies that share a resource share its metadata.
pub(super) fn metadata<'a>(
    policies: impl Iterator<Item = &'a Policy>,
) -> anyhow::Result<BTreeMap<String, Metadata>> {
    let mut documents = BTreeMap::new();
    for policy in policies {
        let Some(resource) = &policy.resource else { continue };
        let document = documents.entry(resource.path.clone()).or_insert_with(|| Metadata {
            resource: resource.url.clone(),
            authorization_servers: Vec::new(),
            scopes_supported: Vec::new(),
            bearer_methods_supported: ["header"],
            dpop_signing_alg_values_supported: &PROOF_ALGORITHMS,
            dpop_bound_access_tokens_required: true,
        });
        ensure!(
            document.resource == resource.url,
            "the resources {} and {} have one path, which alone picks the metadata: give one \
             another path, or a service of its own",
            document.resource,
            resource.url
        );
        add_new(&mut document.authorization_servers, &resource.authorization_servers);
        add_new(&mut document.scopes_supported, &policy.scopes);
        document.dpop_bound_access_tokens_required &= resource.requires_dpop;
    }
    Ok(documents)
}

/// The order stays, since clients take the first authorization server.
fn add_new(list: &mut Vec<String>, items: &[String]) {
    for item in items {
        if !list.contains(item) {
            list.push(item.clone());
        }
    }
}
