//! The claims that the module reads, parsed once.

use std::borrow::Cow;
use std::sync::Arc;

use ring::digest;

use super::jws::Jws;
use super::payload::{Finder, claim};
use super::purpose::Purpose;
use super::rejection::Rejection;
use super::settings::RealmSettings;
use super::times::{Times, read_time};
use crate::base::json::{Json, Object};
use crate::base::time::{MINUTE, Millis};
use crate::keys::KeyLabel;

/// A token's `version-claim`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Version {
    Absent,
    Number(i64),
    /// No whole number, so it equals no version.
    Unreadable,
}

#[derive(Debug)]
pub struct Claims {
    pub(super) payload: Object,
    /// The one that verified them.
    pub key: Arc<KeyLabel>,
    pub times: Times,
    /// The `id-claim`, or else a hash of the token.
    pub id: String,
    pub has_own_id: bool,
    pub subject: Option<String>,
    pub session: Option<String>,
    pub version: Version,
    pub(super) typ: Option<Arc<str>>,
    pub(super) purpose: Purpose,
}

impl Claims {
    /// Says nothing of the issuer and the audience: that is [`super::Verified`].
    pub fn read(
        jws: &Jws,
        key: Arc<KeyLabel>,
        settings: &RealmSettings,
    ) -> Result<Self, Rejection> {
        let payload = jws.unverified_payload()?;
        // Whether a token is malformed does not depend on which rules are switched on.
        claim(&payload, "iss")?;
        claim(&payload, "aud")?;
        let finder = Finder::new(&payload, 1);
        let id = identity(&finder, &settings.id_claim.0)?;
        let events = claim(&payload, "events")?.and_then(Json::object);
        Ok(Self {
            times: Times::read(&payload)?,
            has_own_id: id.is_some(),
            id: id.unwrap_or_else(|| hashed_id(jws)),
            subject: identity(&finder, &settings.subject_claim.0)?,
            session: identity(&finder, &settings.session_claim.0)?,
            version: version(finder.find(&settings.version_claim.0)?),
            typ: jws.header.typ.clone(),
            purpose: Purpose::of(jws.header.typ.as_deref(), events.as_ref()),
            payload,
            key,
        })
    }

    /// Byte for byte.
    pub fn payload(&self) -> &str {
        self.payload.text()
    }

    #[inline(always)]
    pub(super) fn get(&self, name: &str) -> Result<Option<Json<'_>>, Rejection> {
        claim(&self.payload, name)
    }

    pub(super) fn finder(&self, questions: usize) -> Finder<'_> {
        Finder::new(&self.payload, questions)
    }

    /// What `CLAIM` could ask of this claim and have it hold.
    pub fn values_of(&self, name: &str) -> Result<impl Iterator<Item = Cow<'_, str>>, Rejection> {
        Ok(self.finder(1).find(name)?.into_iter().flat_map(Json::texts))
    }

    /// When its user logged in, unless that makes no sense. A login comes before its tokens.
    pub fn auth_time(&self) -> Option<Millis> {
        let latest = self.times.iat.or(self.times.exp)? + MINUTE;
        read_time(&self.payload, "auth_time").ok()?.filter(|&at| at <= latest)
    }

    /// A logout token's `jti`, whatever names the realm's other tokens.
    pub fn logout_id(&self) -> Result<String, Rejection> {
        identity(&self.finder(1), "jti")?.ok_or(Rejection::LogoutWithoutClaim { name: "jti" })
    }

    pub fn heap_bytes(&self) -> usize {
        let names = [&self.subject, &self.session].into_iter().flatten().map(String::capacity);
        let typ = self.typ.as_deref().map_or(0, str::len);
        self.payload.heap_bytes() + self.id.capacity() + names.sum::<usize>() + typ
    }
}

fn identity(finder: &Finder, name: &str) -> Result<Option<String>, Rejection> {
    let Some(value) = finder.find(name)?.filter(|value| !value.is_null()) else {
        return Ok(None);
    };
    let text = value.text().ok_or_else(|| Rejection::NotUnicode { name: name.into() })?;
    Ok((!text.is_empty()).then(|| text.into_owned()))
}

/// Leaves the signature out: anyone can turn an ECDSA signature into another that verifies.
fn hashed_id(jws: &Jws) -> String {
    format!("sha256:{}", hex::encode(digest::digest(&digest::SHA256, jws.signed)))
}

fn version(value: Option<Json>) -> Version {
    let Some(value) = value.filter(|value| !value.is_null() && value.raw() != "\"\"") else {
        return Version::Absent;
    };
    let text = value.text().unwrap_or_default();
    // Some encoders write every number as a float.
    let whole = text.trim_end_matches('0').strip_suffix('.').unwrap_or(&text);
    whole.parse().map_or(Version::Unreadable, Version::Number)
}
