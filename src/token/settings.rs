//! The settings that each realm has.

use std::path::PathBuf;

use crate::base::setting::{Seconds, Value, settings, words};
use crate::base::time::{MINUTE, Millis};
use crate::keys::{Algorithm, Discovery, KeyUrl, Publisher, SecretEncoding};

/// As `issuer` or `audience`.
pub(super) const ANY: &str = "*";

settings! {
    /// `docs/configuration.md` describes each.
    RealmSettings {
        "secret-file" => secret_file: Option<PathBuf> = None,
        "refresh-secret-file" => refresh_secret_file: Option<PathBuf> = None,
        "secret-encoding" => secret_encoding: SecretEncoding = SecretEncoding::Text,
        "key-file" => key_file: Option<PathBuf> = None,
        "jwks-url" => jwks_url: Option<KeyUrl> = None,
        "discovery-url" => discovery_url: Option<KeyUrl> = None,
        "jwks-allow-http" => jwks_allow_http: bool = false,
        "jwks-ca-file" => jwks_ca_file: Option<PathBuf> = None,
        "jwks-refresh" => jwks_refresh: Seconds<1> = Seconds(600),
        "algorithms" => algorithms: Vec<Algorithm> = Vec::new(),
        "allow-weak-keys" => allow_weak_keys: bool = false,
        "issuer" => issuer: Vec<String> = Vec::new(),
        "audience" => audience: Vec<String> = Vec::new(),
        "logout-audience" => logout_audience: Vec<String> = Vec::new(),
        "leeway" => leeway: Seconds<0> = Seconds(0),
        "proof-window" => proof_window: Seconds<1> = Seconds(60),
        "max-ttl" => max_ttl: Seconds<1> = Seconds(30 * 86_400),
        "default-ttl" => default_ttl: Seconds<1> = Seconds(7 * 86_400),
        "long-lived" => long_lived: LongLived = LongLived::Limit,
        "id-claim" => id_claim: ClaimName = ClaimName("jti".into()),
        "subject-claim" => subject_claim: ClaimName = ClaimName("sub".into()),
        "session-claim" => session_claim: ClaimName = ClaimName("sid".into()),
        "version-claim" => version_claim: ClaimName = ClaimName("tv".into()),
        "unique-ids" => unique_ids: bool = true,
        "unique-sessions" => unique_sessions: bool = true,
        "require-id" => require_id: bool = false,
    }
}

impl RealmSettings {
    /// `default-ttl`, which counts as `max-ttl` at most.
    pub fn default_lifetime(&self) -> Millis {
        self.default_ttl.millis().min(self.max_ttl.millis())
    }

    /// How far the issuer's clock may differ from the server's, where `iat` is concerned.
    pub fn clock_tolerance(&self) -> Millis {
        MINUTE + self.leeway.millis()
    }

    /// Those that `issuer` names.
    pub fn issuers(&self) -> &[String] {
        if self.issuer == [ANY] { &[] } else { &self.issuer }
    }

    /// The rules that span settings. They are judged once all are set, so no order matters.
    pub fn check(&self) -> Result<(), String> {
        if self.discovery_url.is_some() && self.jwks_url.is_some() {
            return Err(
                "discovery-url: it takes the place of jwks-url, so unset one of them".into()
            );
        }
        for (setting, values) in [("issuer", &self.issuer), ("audience", &self.audience)] {
            if values.len() > 1 && values.iter().any(|value| value == ANY) {
                return Err(format!("{setting}: {ANY} accepts any, so it stands alone"));
            }
        }
        if self.discovery_url.is_some() && self.issuers().is_empty() {
            return Err("discovery-url: it needs issuer, so set that first or along with it".into());
        }
        let Some((setting, url)) = self.key_url() else { return Ok(()) };
        url.check_transport(self.jwks_allow_http).map_err(|why| format!("{setting}: {why}"))
    }

    /// `jwks-url` or `discovery-url`, with its name.
    pub fn key_url(&self) -> Option<(&'static str, &KeyUrl)> {
        let direct = self.jwks_url.as_ref().map(|url| ("jwks-url", url));
        self.discovery_url.as_ref().map(|url| ("discovery-url", url)).or(direct)
    }

    pub fn publisher(&self) -> Option<Publisher> {
        let rules =
            |_| Discovery { issuers: self.issuer.clone(), allow_http: self.jwks_allow_http };
        let (_, url) = self.key_url()?;
        Some(Publisher { url: url.clone(), discovery: self.discovery_url.as_ref().map(rules) })
    }

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.secret_file, &self.refresh_secret_file, &self.key_file, &self.jwks_ca_file]
            .into_iter()
            .flatten()
    }

    /// Whether both would read the same keys from the same files.
    pub fn same_files(&self, other: &Self) -> bool {
        self.secret_file == other.secret_file
            && self.refresh_secret_file == other.refresh_secret_file
            && self.secret_encoding == other.secret_encoding
            && self.key_file == other.key_file
            && self.jwks_ca_file == other.jwks_ca_file
            && self.allow_weak_keys == other.allow_weak_keys
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LongLived {
    Limit,
    Allow,
}

words!(LongLived { "limit" => Self::Limit, "allow" => Self::Allow });

#[derive(Clone, Debug, PartialEq)]
pub struct ClaimName(pub String);

impl Value for ClaimName {
    fn parse(text: &str) -> Result<Self, String> {
        // A stray space would name a claim that no token has, and put them all out of reach.
        if text.is_empty() || text.trim() != text || text.contains(char::is_control) {
            return Err("expected the name of a claim, without spaces around it".into());
        }
        Ok(Self(text.into()))
    }

    fn render(&self) -> String {
        self.0.clone()
    }
}
