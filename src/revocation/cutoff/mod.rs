//! The hash in which `JWT.REVOKEALL` keeps the cutoffs of one realm, or of all. A cutoff never moves
//! back, and never expires.

mod writes;

use std::borrow::Cow;

pub use writes::{Reach, revoke_all};

use super::cut::{Birth, Source, TURNS_PER_MILLI};
use super::ledger::Loss;
use super::store::keyspace::numbers;
use super::{Cut, Draft, Error, Keyspace, Kind, Turn};
use crate::base::time::{FAR, LAST_PLAUSIBLE_SECOND, Millis, SECOND, seconds};
use crate::token::Claims;

const ALL_TOKENS: &str = "tokens";
/// Covers what any cutoff on a claim does.
const ANY_CLAIM: &str = "any-claim";
/// A JSON array of the claims that have cutoffs, which a check has to look at.
const CLAIM_NAMES: &str = "claims";
/// Format 2 has this, in Unix milliseconds, in place of the turn of [`ALL_TOKENS`].
const SENT_AT: &str = "sent";

/// The server walks a small hash for each field that it is asked for. For a claim with more than a
/// few values, such a hash is read once instead.
const SMALL_HASH_FIELDS: usize = 1024;
const FEW_VALUES: usize = 32;

/// Holds the cutoff on one value of a claim.
fn claim_field(name: &str, value: &str) -> String {
    format!("{}={value}", serde_json::Value::from(name))
}

/// Stored as `<Unix seconds>[,<turn>]`.
#[derive(Clone, Copy, Default, PartialEq)]
struct Cutoff {
    before: i64,
    turn: Option<Turn>,
}

impl Cutoff {
    fn read(name: &str, field: &'static str, value: &[u8]) -> Result<Self, Error> {
        match numbers(value).filter(|all| all.iter().all(|&number| number >= 0)).as_deref() {
            Some(&[before, ref later @ ..]) => Ok(Self {
                before: before.min(LAST_PLAUSIBLE_SECOND),
                turn: later.first().map(|&turn| turn.min(FAR)),
            }),
            _ => Err(Error::Damaged { name: name.into(), field }),
        }
    }

    fn render(self) -> String {
        format!("{},{}", self.before, self.turn.unwrap_or(FAR))
    }

    /// Covers all that either does. The older one goes on sparing its later logins only if the
    /// newer one does not reach them. While the clock is behind its turn, nobody can tell.
    fn and(self, newer: Self, now: Millis) -> Self {
        let spares_from = self.turn.map_or(self.before, |turn| seconds(turn / TURNS_PER_MILLI));
        let is_clock_behind = self.turn.is_some() && spares_from > seconds(now);
        match is_clock_behind || newer.before >= spares_from.min(self.before + 1) {
            true => Self { before: self.before.max(newer.before), turn: newer.turn },
            false => self,
        }
    }

    fn cut(self, claim: Option<&str>) -> Cut {
        let source = Source::Cutoff(claim.map(Into::into));
        Cut { up_to: self.before * SECOND, turn: self.turn, source }
    }
}

/// One hash, apart from its cutoffs on single values.
#[derive(Default)]
pub(super) struct Summary {
    on_all: Option<Cutoff>,
    on_any_claim: Option<Cutoff>,
    claim_names: Vec<String>,
    pub ends: Option<Millis>,
}

impl Summary {
    pub fn read(keyspace: &impl Keyspace, name: &str) -> Result<Option<Self>, Error> {
        let fields = [ALL_TOKENS, ANY_CLAIM, SENT_AT, CLAIM_NAMES];
        let Some(found) = keyspace.fields(name, &fields)? else { return Ok(None) };
        let value = |index: usize| found.values[index].as_ref().map(AsRef::as_ref);
        let cutoff = |index| value(index).map(|value| Cutoff::read(name, fields[index], value));
        let sent_at = value(2).and_then(numbers).and_then(|numbers| numbers.first().copied());
        let last_turn_of =
            |at: Millis| (at.clamp(0, FAR / TURNS_PER_MILLI) + 1) * TURNS_PER_MILLI - 1;
        let with_turn =
            |cutoff: Cutoff| Cutoff { turn: cutoff.turn.or(sent_at.map(last_turn_of)), ..cutoff };
        let damaged = |_| Error::Damaged { name: name.into(), field: CLAIM_NAMES };
        let claim_names = value(3).map(serde_json::from_slice).transpose().map_err(damaged)?;
        Ok(Some(Self {
            on_all: cutoff(0).transpose()?.map(with_turn),
            on_any_claim: cutoff(1).transpose()?,
            claim_names: claim_names.unwrap_or_default(),
            ends: found.ends,
        }))
    }

    pub fn on_all(&self) -> Option<Cut> {
        self.on_all.map(|cutoff| cutoff.cut(None))
    }

    /// The cutoffs in the hash `name` on values that this token's claims have.
    pub fn on_claims_of(
        &self,
        keyspace: &impl Keyspace,
        name: &str,
        claims: &Claims,
    ) -> Result<Vec<Cut>, Error> {
        let mut cuts = Vec::new();
        for claim in &self.claim_names {
            let values: Vec<_> = claims.values_of(claim)?.collect();
            let cutoffs = on_values(keyspace, name, claim, &values)?;
            cuts.extend(cutoffs.into_iter().map(|cutoff| cutoff.cut(Some(claim))));
        }
        Ok(cuts)
    }
}

fn on_values(
    keyspace: &impl Keyspace,
    name: &str,
    claim: &str,
    values: &[Cow<str>],
) -> Result<Vec<Cutoff>, Error> {
    let (prefix, read) =
        (claim_field(claim, ""), |value: &[u8]| Cutoff::read(name, "cutoff", value));
    let is_small = || keyspace.extent(name).is_some_and(|hash| hash.length <= SMALL_HASH_FIELDS);
    if values.len() <= FEW_VALUES || !is_small() {
        let fields: Vec<_> = values.iter().map(|value| [&*prefix, value].concat()).collect();
        let found = keyspace.values(name, &fields)?;
        return found.iter().flatten().map(|value| read(value.as_ref())).collect();
    }
    let all = keyspace.all_fields(name)?;
    let by_value: ahash::HashMap<_, _> =
        all.iter().filter_map(|(field, at)| Some((field.strip_prefix(&prefix)?, at))).collect();
    values.iter().filter_map(|value| by_value.get(&**value)).map(|at| read(at.as_bytes())).collect()
}

/// A realm's cutoffs and the shared ones, as a list of sessions sees them.
#[derive(Default)]
pub(super) struct Cutoffs {
    pub on_all: Vec<Cut>,
    /// Those on claims, which the list does not know, and a loss, which may yet be adopted.
    doubtful: Vec<Cut>,
}

impl Cutoffs {
    pub fn in_force(draft: &Draft<impl Keyspace>) -> Result<Self, Error> {
        let mut all = Self::default();
        all.doubtful.extend(draft.loss.map(Loss::cut));
        for kind in [Kind::Cutoffs, Kind::SharedCutoffs] {
            let summary = Summary::read(draft.keyspace, &draft.name(kind, ""))?.unwrap_or_default();
            all.on_all.extend(summary.on_all());
            all.doubtful.extend(summary.on_any_claim.map(|cutoff| cutoff.cut(None)));
        }
        Ok(all)
    }

    /// Whether any of them covers a token of this birth, if it has the claims for it.
    pub fn may_cover(&self, birth: Birth) -> bool {
        self.on_all.iter().chain(&self.doubtful).any(|cut| cut.covers(birth))
    }
}
