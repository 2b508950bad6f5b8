//! "Why is this user getting a 401?"

use super::arguments::Arguments;
use super::call::{Call, Command};
use super::definition::{Definition, Effect, Keyword, Operand};
use super::reply::Reply;
use crate::base::setting::Value;
use crate::engine::explain::explain;
use crate::revocation::Error;
use crate::token::Status;

pub(super) struct Explain;

impl Command for Explain {
    const DEFINITION: Definition = Definition {
        name: c"jwt.explain",
        summary: c"Shows a token's contents and each rule's result, and changes nothing.",
        effect: Effect::Reads,
        operands: &[Operand::Token],
        options: &[
            Keyword::Claim,
            Keyword::NoClaim,
            Keyword::Typ,
            Keyword::Scope,
            Keyword::AnyOf,
            Keyword::Bound,
            Keyword::Proof,
            Keyword::Realm,
        ],
    };

    fn run(call: &Call, arguments: &Arguments) -> Result<(), Error> {
        let Arguments { demands, request, .. } = arguments;
        let found = explain(call.engine, &call.server, arguments.token(), demands, *request)?;
        let (status, detail) =
            found.failure().map_or((Status::Valid.name(), "every rule holds".into()), verdict);
        let cause = found.failure().and_then(Error::cause).map(|cause| cause.render());
        let trust = match found.key {
            Some(_) => "verified",
            None => "unverified: anyone may have written the header and the claims",
        };
        let result = |result: &Result<(), Error>| match result.as_ref().map_err(verdict) {
            Ok(()) => "ok".into(),
            Err((status, detail)) => format!("{status}: {detail}"),
        };
        let reply = Reply::Map(vec![
            ("status", Reply::Text(Some(status.into()))),
            ("detail", Reply::Text(Some(detail))),
            ("realm", Reply::Text(found.realm)),
            ("signature", Reply::Text(Some(trust.into()))),
            ("key", Reply::Text(found.key)),
            ("header", Reply::Text(found.header)),
            ("claims", Reply::Text(found.claims)),
            ("rules", texts(found.rules.iter().map(|(rule, outcome)| (*rule, result(outcome))))),
            ("key-names", texts(found.key_names.into_iter())),
            ("honoured-until", Reply::Number(found.honoured_until)),
            ("cause", Reply::Text(cause)),
            ("kid", Reply::Text(found.kid)),
            ("thumbprint", Reply::Text(found.thumbprint)),
        ]);
        reply.send(call.context);
        Ok(())
    }
}

/// Where `JWT.CHECK` would answer with an error, the status is `error`.
fn verdict(error: &Error) -> (&'static str, String) {
    let verdict = error.verdict().map(|(status, detail)| (status.name(), detail));
    verdict.unwrap_or_else(|| ("error", error.to_string()))
}

fn texts(pairs: impl Iterator<Item = (&'static str, String)>) -> Reply {
    Reply::Map(pairs.map(|(name, text)| (name, Reply::Text(Some(text)))).collect())
}
