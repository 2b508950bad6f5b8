//! Writing a token's or a session's entry. An entry never gets shorter.

use super::{End, Entry, Value, lifetime};
use crate::base::time::{Millis, seconds};
use crate::revocation::{Draft, Event, Keyspace, Kind, Write};

/// What a write does to an entry, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    Nothing,
    /// It had ended these tokens already, but less firmly: too briefly, or with a grace period.
    Strengthened,
    CoversMore,
}

impl Effect {
    /// Announces a change, and returns whether anything is revoked that was not before.
    pub fn conclude(self, draft: &mut Draft<impl Keyspace>, event: Event) -> bool {
        let is_news = self == Self::CoversMore;
        if self != Self::Nothing {
            draft.announce(Event { is_news, ..event });
        }
        is_news
    }
}

/// Adds to what a session's kind of entry ends. `new` is `IssuedUpTo` or `Ended`.
pub fn end_tokens(draft: &mut Draft<impl Keyspace>, kind: Kind, id: &str, new: Value) -> Effect {
    let name = draft.name(kind, id);
    let ends = lifetime::for_unknown_token(draft.settings, draft.now);
    let Some(old) = draft.keyspace.entry(name.as_bytes()) else {
        return create(draft, kind, name, new, ends);
    };
    let later = |old: Millis, new: Millis| if seconds(new) > seconds(old) { new } else { old };
    let (value, effect) = match (old.value, new) {
        (Value::IssuedUpTo(moment), Value::IssuedUpTo(new)) => {
            (Value::IssuedUpTo(later(moment, new)), Effect::CoversMore)
        }
        (Value::IssuedUpTo(moment), Value::Ended(end, _)) => {
            (Value::Ended(end, Some(moment).filter(|&moment| moment > end.at)), Effect::CoversMore)
        }
        (Value::Ended(end, moment), Value::IssuedUpTo(new)) => {
            let moment = Some(later(moment.unwrap_or(0), new));
            (Value::Ended(end, moment), Effect::Strengthened)
        }
        (Value::Ended(end, moment), Value::Ended(new, _)) => {
            let (at, is_final) = (later(end.at, new.at), end.is_final || new.is_final);
            (Value::Ended(End { at, is_final, ..end }, moment), Effect::Strengthened)
        }
        _ => (old.value, Effect::Nothing),
    };
    if value == old.value {
        return lengthen(draft, name, old, ends);
    }
    replace(draft, name, old, value, ends);
    effect
}

pub fn create(
    draft: &mut Draft<impl Keyspace>,
    kind: Kind,
    name: String,
    value: Value,
    ends: Millis,
) -> Effect {
    draft.change.adds_token_entry |= kind == Kind::Token;
    draft.change.revocations += 1;
    draft.write(Write::Set { name, value: value.render(), ends: Some(ends) });
    Effect::CoversMore
}

pub fn replace(
    draft: &mut Draft<impl Keyspace>,
    name: String,
    old: Entry,
    value: Value,
    ends: Millis,
) {
    let ends = old.ends.map(|old| old.max(ends));
    draft.write(Write::Set { name, value: value.render(), ends });
}

/// Leaves a value that other code wrote as it is.
pub fn lengthen(
    draft: &mut Draft<impl Keyspace>,
    name: String,
    old: Entry,
    ends: Millis,
) -> Effect {
    if old.ends.is_none_or(|old| old >= ends) {
        return Effect::Nothing;
    }
    draft.write(Write::ExpireAt { name: name.clone(), ends });
    // The entry may have expired since it was read.
    draft.write(Write::SetIfAbsent { name, value: old.value.render(), ends });
    Effect::Strengthened
}
