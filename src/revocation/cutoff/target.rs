//! Whose tokens a cutoff or a block is on, and the field that holds it.

use std::borrow::Cow;
use std::fmt;

use crate::base::text::quoted;
use crate::revocation::{Action, Event};

const KEY: &str = "key=";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target<'a> {
    All,
    Claim {
        name: Cow<'a, str>,
        value: Cow<'a, str>,
    },
    /// A signing key's thumbprint, or its `kid` where that is all that is known.
    Key(Cow<'a, str>),
}

impl<'a> Target<'a> {
    pub fn claim(name: &'a str, value: &'a str) -> Self {
        Self::Claim { name: name.into(), value: value.into() }
    }

    pub(super) fn field(&self) -> String {
        match self {
            Self::All => super::ALL_TOKENS.into(),
            Self::Claim { name, value } => format!("{}={value}", serde_json::Value::from(&**name)),
            Self::Key(name) => [KEY, name].concat(),
        }
    }

    /// `None` for a field that is on no claim and no key.
    pub(super) fn of_field(field: &str) -> Option<Target<'static>> {
        if let Some(name) = field.strip_prefix(KEY) {
            return Some(Target::Key(name.to_owned().into()));
        }
        let mut texts = serde_json::Deserializer::from_str(field).into_iter::<String>();
        let name = texts.next()?.ok()?.into();
        let value = field[texts.byte_offset()..].strip_prefix('=')?.to_owned().into();
        Some(Target::Claim { name, value })
    }

    pub(super) fn event(&self, action: Action) -> Event {
        let event = Event::new(action);
        match self {
            Self::All => event,
            Self::Claim { name, value } => {
                Event { claim: Some(name.to_string()), value: Some(value.to_string()), ..event }
            }
            Self::Key(name) => Event { key: Some(name.to_string()), ..event },
        }
    }
}

/// What a token has in common with a cutoff or a block.
#[derive(Clone, Debug, PartialEq)]
pub enum Shared {
    Claim(String),
    Key,
}

impl fmt::Display for Shared {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Claim(name) => f.write_str(&quoted(name)),
            Self::Key => f.write_str("signing key"),
        }
    }
}
