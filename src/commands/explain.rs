//! "Why is this user getting a 401?"

use super::definition::{Effect, Keyword, Operand};
use super::{Arguments, Call, Command, Definition};
use crate::host::Context;
use crate::revocation::Error;
use crate::token::Status;

pub(super) struct Explain;

impl Command for Explain {
    const DEFINITION: Definition = Definition {
        name: c"jwt.explain",
        summary: c"Shows a token's contents and each rule's result, and changes nothing.",
        effect: Effect::Reads,
        operands: &[Operand::Token],
        options: &[Keyword::Claim, Keyword::Typ, Keyword::Realm],
    };

    fn run(call: &Call, arguments: &Arguments) -> Result<(), Error> {
        let found = call.engine.explain(&call.store, arguments.token(), &arguments.demands)?;
        let (status, detail) =
            found.failure().map_or((Status::Valid.name(), "every rule holds".into()), verdict);
        let trust = match found.key {
            Some(_) => "verified",
            None => "unverified: anyone may have written the header and the claims",
        };
        let result = |result: &Result<(), Error>| match result.as_ref().map_err(verdict) {
            Ok(()) => "ok".into(),
            Err((status, detail)) => format!("{status}: {detail}"),
        };
        let reply = Field::Map(vec![
            ("status", Field::Text(Some(status.into()))),
            ("detail", Field::Text(Some(detail))),
            ("realm", Field::Text(found.realm)),
            ("signature", Field::Text(Some(trust.into()))),
            ("key", Field::Text(found.key)),
            ("header", Field::Text(found.header)),
            ("claims", Field::Text(found.claims)),
            ("rules", texts(found.rules.iter().map(|(rule, outcome)| (*rule, result(outcome))))),
            ("key-names", texts(found.key_names.into_iter())),
            ("honoured-until", Field::Number(found.honoured_until)),
        ]);
        reply.send(call.context);
        Ok(())
    }
}

/// Where `JWT.CHECK` would answer with an error, the status is `error`.
fn verdict(error: &Error) -> (&'static str, String) {
    match error {
        Error::Rejected(rejection) => (rejection.status.name(), rejection.detail.clone()),
        error => ("error", error.to_string()),
    }
}

enum Field {
    Text(Option<String>),
    Number(Option<i64>),
    Map(Vec<(&'static str, Field)>),
}

fn texts(pairs: impl Iterator<Item = (&'static str, String)>) -> Field {
    Field::Map(pairs.map(|(name, text)| (name, Field::Text(Some(text)))).collect())
}

impl Field {
    fn send(&self, context: &Context) {
        match self {
            Self::Text(None) | Self::Number(None) => context.reply_null(),
            Self::Text(Some(text)) => context.reply_text(text),
            Self::Number(Some(number)) => context.reply_integer(*number),
            Self::Map(pairs) => {
                context.reply_map(pairs.len());
                for (name, value) in pairs {
                    context.reply_text(name);
                    value.send(context);
                }
            }
        }
    }
}
