//! The key of a revoked token or an ended session. It counts whatever its type or value, so other
//! code can write one too. The module's own values say more.

pub(super) mod lifetime;
pub(super) mod writes;

use ring::digest;

use super::cause::Cause;
use crate::base::setting::Value as _;
use crate::base::time::{FAR, Millis};

/// Longer than any value that the module writes.
const MAX_VALUE_BYTES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Entry {
    /// `None` if the key never expires.
    pub ends: Option<Millis>,
    pub(super) value: Value,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Value {
    /// `1` or any foreign value, and `revoked:<when>`.
    Revoked { at: Option<Millis> },
    /// `used:<when>[:<attempt>]`. `GRACE` and `ATTEMPT` can forgive another use.
    Consumed { at: Millis, attempt: Option<Attempt> },
    /// `upto:<moment>`: the tokens that were issued up to then.
    IssuedUpTo(Millis),
    /// `ended:<cause>:<when>[:<moment>]`, or `left:` if it is not final: a whole session. The moment
    /// is that of an `upto:` which came on top.
    Ended(End, Option<Millis>),
}

/// How and when a whole session has ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct End {
    pub cause: Cause,
    pub at: Millis,
    /// It ended under `unique-sessions yes`, so its id cannot be started again.
    pub is_final: bool,
}

/// A digest of `ATTEMPT`'s id, which keeps entries short whatever the client sends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Attempt(u64);

impl Attempt {
    pub fn of(id: &[u8]) -> Self {
        let digest = digest::digest(&digest::SHA256, id);
        Self(u64::from_be_bytes(*digest.as_ref().first_chunk().expect("it has 32 bytes")))
    }
}

impl Entry {
    /// `value` is `None` for a key that is no string.
    pub fn read(value: Option<&[u8]>, ends: Option<Millis>) -> Self {
        let text = value.filter(|value| value.len() <= MAX_VALUE_BYTES).map(str::from_utf8);
        let value = text.and_then(|text| Value::parse(text.ok()?));
        Self { ends, value: value.unwrap_or(Value::Revoked { at: None }) }
    }

    /// As a session's entry: the end of the whole session, if that is what it holds.
    pub(super) fn end(self) -> Option<End> {
        match self.value {
            Value::IssuedUpTo(_) => None,
            Value::Ended(end, _) => Some(end),
            // It does not say when, so nothing comes after it.
            _ => Some(End { cause: Cause::Session, at: FAR, is_final: true }),
        }
    }

    /// As a session's entry: the moment up to which it ends tokens by their `iat`.
    pub(super) fn issued_up_to(self) -> Option<Millis> {
        match self.value {
            Value::IssuedUpTo(moment) => Some(moment),
            Value::Ended(_, moment) => moment,
            _ => None,
        }
    }
}

impl Value {
    fn parse(text: &str) -> Option<Self> {
        let moment = |text: &str| text.parse().ok().filter(|at| (0..FAR).contains(at));
        let mut parts = text.split(':');
        let value = match (parts.next()?, parts.next()?) {
            ("revoked", at) => Self::Revoked { at: Some(moment(at)?) },
            ("upto", at) => Self::IssuedUpTo(moment(at)?),
            ("used", at) => {
                let attempt = parts.next().map(|digits| u64::from_str_radix(digits, 16));
                Self::Consumed { at: moment(at)?, attempt: attempt.transpose().ok()?.map(Attempt) }
            }
            (word @ ("ended" | "left"), cause) => {
                let (cause, at) = (Cause::parse(cause).ok()?, moment(parts.next()?)?);
                let on_top = parts.next().map_or(Some(None), |text| moment(text).map(Some))?;
                Self::Ended(End { cause, at, is_final: word == "ended" }, on_top)
            }
            _ => return None,
        };
        parts.next().is_none().then_some(value)
    }

    pub fn render(self) -> String {
        match self {
            Self::Revoked { at: None } | Self::Ended(End { at: FAR, .. }, _) => "1".into(),
            Self::Revoked { at: Some(at) } => format!("revoked:{at}"),
            Self::Consumed { at, attempt: None } => format!("used:{at}"),
            Self::Consumed { at, attempt: Some(Attempt(id)) } => format!("used:{at}:{id:x}"),
            Self::IssuedUpTo(moment) => format!("upto:{moment}"),
            Self::Ended(End { cause, at, is_final }, on_top) => {
                let word = if is_final { "ended" } else { "left" };
                let on_top = on_top.map(|moment| format!(":{moment}")).unwrap_or_default();
                format!("{word}:{}:{at}{on_top}", cause.render())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_reads_back_and_any_other_covers_everything() {
        let read = |text: &str| Entry::read(Some(text.as_bytes()), None).value;
        for value in [
            Value::Revoked { at: None },
            Value::Revoked { at: Some(3) },
            Value::Consumed { at: 5, attempt: None },
            Value::Consumed { at: FAR - 1, attempt: Some(Attempt::of(b"id")) },
            Value::IssuedUpTo(7),
            Value::Ended(End { cause: Cause::Replaced, at: 9, is_final: false }, None),
            Value::Ended(
                End { cause: Cause::Lifetime, at: FAR - 2, is_final: true },
                Some(FAR - 1),
            ),
        ] {
            assert_eq!(read(&value.render()), value);
        }
        for text in ["", "upto:", "upto:-1", "upto:soon", "upto:1:2", "used:1:", "left:idle:1:x"] {
            assert_eq!(read(text), Value::Revoked { at: None });
        }
    }
}
