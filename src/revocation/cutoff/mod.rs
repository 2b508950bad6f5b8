//! The hash that keeps the cutoffs and blocks of one realm, or of all. A cutoff never moves back, and
//! never expires.

mod blocks;
mod target;
mod writes;

use std::borrow::Cow;

pub use blocks::{Block, block, blocks, check_key, fields_of_blocks, unblock};
pub use target::{Shared, Target};
pub use writes::{is_known, revoke_all};

use super::cut::{Birth, Source, TURNS_PER_MILLI};
use super::ledger::Loss;
use super::store::keyspace::numbers;
use super::{Cut, Draft, Ended, Error, Keyspace, Kind, Turn};
use crate::base::time::{FAR, LAST_PLAUSIBLE_SECOND, Millis, SECOND, seconds};
use crate::token::Claims;

const ALL_TOKENS: &str = "tokens";
/// Covers what any cutoff on a claim or a key does.
const ANY_CLAIM: &str = "any-claim";
/// A JSON array of the claims that have cutoffs, which a check has to look at.
const CLAIM_NAMES: &str = "claims";
/// Format 2 has this, in Unix milliseconds, in place of the turn of [`ALL_TOKENS`].
const SENT_AT: &str = "sent";
/// Is there once a key was blocked, which a check then has to look for.
const HAS_KEYS: &str = "keys";
/// Names the field of the block that changed last, since a key event does not.
const LAST_BLOCK: &str = "last-block";
const SUMMARY_OF_BLOCKS: [&str; 4] = [ANY_CLAIM, CLAIM_NAMES, HAS_KEYS, LAST_BLOCK];

/// The end of a block that `JWT.UNBLOCK` has lifted. That of one for good is [`FAR`].
const LIFTED: Millis = 0;

/// The server walks a small hash for each field that it is asked for. For a claim with more than a
/// few values, such a hash is read once instead.
const SMALL_HASH_FIELDS: usize = 1024;
const FEW_VALUES: usize = 32;

/// Stored as `<before>[,<turn>[,<lead>[,<blocked until>]]]`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Cutoff {
    /// Unix seconds, by the server's clock.
    before: i64,
    turn: Option<Turn>,
    /// The seconds that it reaches further, for an issuer whose clock is ahead.
    lead: i64,
    blocked_until: Option<Millis>,
}

impl Cutoff {
    /// Without `before`, at this moment.
    fn at(draft: &Draft<impl Keyspace>, before: Option<i64>) -> Self {
        let before = before.unwrap_or(seconds(draft.now));
        let last_moment = draft.now.min((before + 1) * SECOND - 1);
        let lead = (seconds(last_moment + draft.lead) - before).max(0);
        Self { before, turn: Some(draft.turn), lead, blocked_until: None }
    }

    fn read(name: &str, field: &'static str, value: &[u8]) -> Result<Self, Error> {
        match numbers(value).filter(|all| all.iter().all(|&number| number >= 0)).as_deref() {
            Some(&[before, ref later @ ..]) => Ok(Self {
                before: before.min(LAST_PLAUSIBLE_SECOND),
                turn: later.first().map(|&turn| turn.min(FAR)),
                lead: later.get(1).map_or(0, |&lead| lead.min(LAST_PLAUSIBLE_SECOND)),
                blocked_until: later.get(2).map(|&until| until.min(FAR)),
            }),
            _ => Err(Error::Damaged { name: name.into(), field }),
        }
    }

    fn render(self) -> String {
        let (Self { before, lead, .. }, turn) = (self, self.turn.unwrap_or(FAR));
        match self.blocked_until {
            None if lead == 0 => format!("{before},{turn}"),
            None => format!("{before},{turn},{lead}"),
            Some(until) => format!("{before},{turn},{lead},{until}"),
        }
    }

    /// The latest `iat` that it covers.
    fn last_second(self) -> i64 {
        self.before + self.lead
    }

    fn is_blocking(self, now: Millis) -> bool {
        self.blocked_until.is_some_and(|until| until > now)
    }

    /// `None` for a block without an end.
    fn end_of_block(self) -> Option<Millis> {
        self.blocked_until.filter(|&until| until != FAR)
    }

    /// Covers all that either does. The older one goes on sparing its later logins only if the
    /// newer one does not reach them. While the clock is behind its turn, nobody can tell.
    fn and(self, newer: Self, now: Millis) -> Self {
        let spares_from = self.turn.map_or(self.before, |turn| seconds(turn / TURNS_PER_MILLI));
        let is_clock_behind = self.turn.is_some() && spares_from > seconds(now);
        if !is_clock_behind && newer.last_second() < spares_from.min(self.before + 1) {
            return self;
        }
        let before = self.before.max(newer.before);
        let lead = self.last_second().max(newer.last_second()) - before;
        Self { before, turn: newer.turn, lead, ..self }
    }

    fn cut(self, shared: Option<Shared>) -> Cut {
        let source = Source::Cutoff { shared, is_of_block: self.blocked_until.is_some() };
        Cut { up_to: self.last_second() * SECOND, turn: self.turn, source }
    }
}

/// A cutoff or a block on something that a token has.
#[derive(Clone, Debug)]
pub(super) struct Hit {
    pub cut: Cut,
    cutoff: Cutoff,
}

impl Hit {
    fn new(cutoff: Cutoff, shared: Shared) -> Self {
        Self { cut: cutoff.cut(Some(shared)), cutoff }
    }

    pub fn is_of_block(&self) -> bool {
        self.cutoff.blocked_until.is_some()
    }

    pub fn check_not_blocking(&self, now: Millis) -> Result<(), Ended> {
        match &self.cut.source {
            Source::Cutoff { shared: Some(shared), .. } if self.cutoff.is_blocking(now) => {
                Err(Ended::Blocked { shared: shared.clone(), until: self.cutoff.end_of_block() })
            }
            _ => Ok(()),
        }
    }
}

/// One hash, apart from its cutoffs on single values and keys.
#[derive(Default)]
pub(super) struct Summary {
    on_all: Option<Cutoff>,
    on_any_claim: Option<Cutoff>,
    claim_names: Vec<String>,
    has_keys: bool,
    pub ends: Option<Millis>,
}

impl Summary {
    pub fn read(keyspace: &impl Keyspace, name: &str) -> Result<Option<Self>, Error> {
        let fields = [ALL_TOKENS, ANY_CLAIM, SENT_AT, CLAIM_NAMES, HAS_KEYS];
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
            has_keys: value(4).is_some(),
            ends: found.ends,
        }))
    }

    pub fn on_all(&self) -> Option<Cut> {
        self.on_all.map(|cutoff| cutoff.cut(None))
    }

    /// What the hash `name` has on this token's signing key and on its claims' values.
    pub fn hits(
        &self,
        keyspace: &impl Keyspace,
        name: &str,
        claims: &Claims,
    ) -> Result<Vec<Hit>, Error> {
        let mut hits = self.on_key_of(keyspace, name, claims)?;
        for claim in &self.claim_names {
            let values: Vec<_> = claims.values_of(claim)?.collect();
            let cutoffs = on_values(keyspace, name, &Target::claim(claim, ""), &values)?;
            hits.extend(cutoffs.into_iter().map(|it| Hit::new(it, Shared::Claim(claim.clone()))));
        }
        Ok(hits)
    }

    fn on_key_of(
        &self,
        keyspace: &impl Keyspace,
        name: &str,
        claims: &Claims,
    ) -> Result<Vec<Hit>, Error> {
        if !self.has_keys {
            return Ok(Vec::new());
        }
        let names: Vec<_> = claims.key.names().map(Cow::from).collect();
        let cutoffs = on_values(keyspace, name, &Target::Key("".into()), &names)?;
        Ok(cutoffs.into_iter().map(|cutoff| Hit::new(cutoff, Shared::Key)).collect())
    }
}

/// `blank` is their target, with an empty value.
fn on_values(
    keyspace: &impl Keyspace,
    name: &str,
    blank: &Target,
    values: &[Cow<str>],
) -> Result<Vec<Cutoff>, Error> {
    let (prefix, read) = (blank.field(), |value: &[u8]| Cutoff::read(name, "cutoff", value));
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
