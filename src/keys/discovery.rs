//! Where a realm's keys are published, and the metadata document that may lead there
//! (OpenID Connect Discovery, RFC 8414).

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{KeyUrl, shown_url};
use crate::base::setting::Value;
use crate::base::text::{self, quoted};

#[derive(Clone, PartialEq)]
pub struct Publisher {
    pub url: KeyUrl,
    /// Set if `url` serves metadata, and not the keys themselves.
    pub discovery: Option<Discovery>,
}

/// The settings that metadata must agree with.
#[derive(Clone, PartialEq)]
pub struct Discovery {
    pub issuers: Vec<String>,
    pub allow_http: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Metadata {
    issuer: String,
    /// AD FS puts this one into access tokens, and `issuer` into ID tokens.
    access_token_issuer: Option<String>,
    jwks_uri: String,
}

impl Publisher {
    pub fn setting(&self) -> &'static str {
        if self.discovery.is_some() { "discovery-url" } else { "jwks-url" }
    }

    /// Whether keys that came from its URL, by way of this metadata or of none, may serve.
    pub fn accepts(&self, metadata: Option<&Metadata>) -> bool {
        match (&self.discovery, metadata) {
            (Some(discovery), Some(metadata)) => discovery.key_url(metadata).is_ok(),
            (discovery, metadata) => discovery.is_none() && metadata.is_none(),
        }
    }
}

impl Discovery {
    pub fn key_url(&self, metadata: &Metadata) -> Result<KeyUrl, String> {
        let Metadata { issuer, access_token_issuer, jwks_uri } = metadata;
        if ![issuer]
            .into_iter()
            .chain(access_token_issuer)
            .any(|issuer| self.issuers.contains(issuer))
        {
            let cure = if issuer.contains('{') {
                "templates are not expanded, so use one tenant's document, or set jwks-url to its \
                 jwks_uri and list the tenants"
            } else {
                "if it is the right one, list it exactly so"
            };
            return Err(format!(
                "the document's issuer is {}, which the setting issuer does not list: {cure}",
                quoted(issuer)
            ));
        }
        let url = KeyUrl::parse(jwks_uri).map_err(|why| {
            // What stands before an @ may be a password.
            let shown = shown_url(jwks_uri.rsplit('@').next().unwrap_or_default());
            format!("the document's jwks_uri is {shown}: {why}; mend it, or use jwks-url")
        })?;
        url.check_transport(self.allow_http)
            .map_err(|why| format!("the document's jwks_uri {why}"))?;
        Ok(url)
    }
}

impl Metadata {
    pub fn parse(document: &[u8]) -> Result<Self, String> {
        let json = text::decode(document).and_then(|text| serde_json::from_str(&text).ok());
        let json: Json = json.unwrap_or_default();
        let member = |name: &str| json[name].as_str().map(String::from);
        match (member("issuer"), member("jwks_uri")) {
            (Some(issuer), Some(jwks_uri)) => {
                Ok(Self { issuer, access_token_issuer: member("access_token_issuer"), jwks_uri })
            }
            _ if json["keys"].is_array() => {
                Err("it is a key set, not a discovery document: give this URL as jwks-url".into())
            }
            (Some(_), None) => Err("the document has no jwks_uri: get the keys from the issuer, \
                                    for jwks-url, key-file or secret-file"
                .into()),
            (None, _) => Err("it is no JSON document with an issuer: the URL usually ends in \
                              /.well-known/openid-configuration"
                .into()),
        }
    }

    /// One line that parses back to this.
    pub fn render(&self) -> String {
        serde_json::to_string(self).expect("it holds only text")
    }
}
