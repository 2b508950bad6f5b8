//! The hash in which `JWT.REVOKEALL` keeps the cutoffs of one realm, or of all.

use std::borrow::Cow;
use std::sync::Arc;

use super::error::Error;
use super::keys::Keys;
use super::record::number;
use crate::base::time::{FAR, LAST_PLAUSIBLE_SECOND, Millis, SECOND, covers};
use crate::token::Claims;

/// The cutoff on all tokens, in Unix seconds.
pub(super) const ALL_TOKENS: &str = "tokens";
/// The same on the server's own clock, in milliseconds: listed sessions go by their activity.
pub(super) const ALL_SESSIONS: &str = "sessions";
/// When the cutoff on all tokens last moved, in milliseconds.
pub(super) const SENT_AT: &str = "sent";
/// A JSON array of the claims that have cutoffs, which a check has to look at.
pub(super) const CLAIM_NAMES: &str = "claims";

/// Each is looked for in every token.
pub(super) const MAX_CLAIM_NAMES: usize = 16;

/// The server walks a small hash for each field that it is asked for. For a claim with more than a
/// few values, such a hash is read once instead.
const SMALL_HASH_FIELDS: usize = 1024;
const FEW_VALUES: usize = 32;

/// Holds the cutoff on one value of a claim, in Unix seconds.
pub(super) fn claim_field(name: &str, value: &str) -> String {
    format!("{}={value}", serde_json::Value::from(name))
}

/// A cutoff that covers a token.
#[derive(Clone, Debug, PartialEq)]
pub struct Cutoff {
    pub(super) moment: Millis,
    pub(super) claim: Option<Arc<str>>,
}

/// What one hash says, apart from the cutoffs on claims.
#[derive(Default)]
pub(super) struct Cutoffs {
    pub tokens: Option<Millis>,
    pub sessions: Option<Millis>,
    pub sent_at: Option<Millis>,
    pub claim_names: Vec<String>,
}

impl Cutoffs {
    pub fn read(keys: &impl Keys, name: &str) -> Result<Option<Self>, Error> {
        let fields =
            keys.fields(name, &[ALL_TOKENS, ALL_SESSIONS, SENT_AT, CLAIM_NAMES]).checked(name)?;
        let Some([tokens, sessions, sent_at, names]) = fields.as_deref() else { return Ok(None) };
        let names = names.as_ref().map(|names| serde_json::from_slice(names.as_ref()));
        let unreadable = |_| Error::Damaged { name: name.into(), field: CLAIM_NAMES };
        Ok(Some(Self {
            tokens: moment(name, ALL_TOKENS, tokens)?,
            sessions: number(name, ALL_SESSIONS, sessions.as_ref(), 0)?.map(|at| at.min(FAR)),
            sent_at: number(name, SENT_AT, sent_at.as_ref(), 0)?.map(|at| at.min(FAR)),
            claim_names: names.transpose().map_err(unreadable)?.unwrap_or_default(),
        }))
    }

    /// A cutoff in the hash `name` that covers the token, if there is one.
    pub fn covering(
        &self,
        keys: &impl Keys,
        name: &str,
        claims: &Claims,
    ) -> Result<Option<Cutoff>, Error> {
        let covers = |moment: &Millis| covers(*moment, claims.times.iat);
        if let Some(moment) = self.tokens.filter(covers) {
            return Ok(Some(Cutoff { moment, claim: None }));
        }
        for claim in &self.claim_names {
            let values: Vec<_> = claims.values_of(claim)?.collect();
            if let Some(moment) = latest_on_claim(keys, name, claim, &values)?.filter(covers) {
                return Ok(Some(Cutoff { moment, claim: Some(claim.as_str().into()) }));
            }
        }
        Ok(None)
    }
}

/// The latest of the cutoffs on these values of a claim.
fn latest_on_claim(
    keys: &impl Keys,
    name: &str,
    claim: &str,
    values: &[Cow<str>],
) -> Result<Option<Millis>, Error> {
    let prefix = claim_field(claim, "");
    let is_small = || keys.extent(name).is_some_and(|hash| hash.length <= SMALL_HASH_FIELDS);
    if values.len() <= FEW_VALUES || !is_small() {
        let fields: Vec<_> = values.iter().map(|value| [&*prefix, value].concat()).collect();
        return latest(keys, name, &fields);
    }
    let all = keys.all_fields(name)?;
    let by_value: ahash::HashMap<_, _> =
        all.iter().filter_map(|(field, at)| Some((field.strip_prefix(&prefix)?, at))).collect();
    let mut found = values.iter().map(|value| by_value.get(&**value));
    found.try_fold(None, |latest, value| Ok(latest.max(moment(name, "cutoff", &value)?)))
}

/// The latest of the cutoffs in these fields.
pub(super) fn latest(
    keys: &impl Keys,
    name: &str,
    fields: &[String],
) -> Result<Option<Millis>, Error> {
    let values = keys.fields(name, fields).checked(name)?.unwrap_or_default();
    values.iter().try_fold(None, |latest, value| Ok(latest.max(moment(name, "cutoff", value)?)))
}

fn moment(
    name: &str,
    field: &'static str,
    value: &Option<impl AsRef<[u8]>>,
) -> Result<Option<Millis>, Error> {
    let seconds = number(name, field, value.as_ref(), 0)?;
    Ok(seconds.map(|seconds| seconds.min(LAST_PLAUSIBLE_SECOND) * SECOND))
}
