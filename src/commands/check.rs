//! The commands that decide on a token.

use std::ffi::CStr;
use std::task::Poll;

use super::arguments::Arguments;
use super::call::{Call, Command};
use super::definition::{Definition, Effect, Keyword, Operand};
use super::offload;
use super::reply::Reply;
use crate::base::setting::Value;
use crate::engine::prove::prove;
use crate::engine::{Admitted, read};
use crate::revocation::Error;
use crate::token::Status;

const OPTIONS_OF_CHECK: &[Keyword] = &[
    Keyword::Claim,
    Keyword::NoClaim,
    Keyword::Typ,
    Keyword::Scope,
    Keyword::AnyOf,
    Keyword::Bound,
    Keyword::WithCause,
    Keyword::Realm,
];

pub(super) struct Check;

impl Command for Check {
    const DEFINITION: Definition = Definition {
        name: c"jwt.check",
        summary: c"Verifies a token and looks for its revocations.",
        effect: Effect::Reads,
        operands: &[Operand::Token],
        options: OPTIONS_OF_CHECK,
    };

    fn run(call: &Call, arguments: &Arguments) -> Result<(), Error> {
        let admitted = match offload::admit::<Self>(call, arguments.token()) {
            Ok(Poll::Pending) => return Ok(()),
            Ok(Poll::Ready(admitted)) => Ok(admitted),
            Err(error) => Err(error),
        };
        reply_verdict(call, arguments, admitted, |token| {
            read::check(call.engine, &call.server, token, &arguments.demands)
        })
    }
}

pub(super) struct Prove;

impl Command for Prove {
    const SINCE: &CStr = c"0.3.0";
    const DEFINITION: Definition = Definition {
        name: c"jwt.prove",
        summary: c"Checks a DPoP-bound token and its proof, and spends the proof.",
        effect: Effect::Grows,
        operands: &[Operand::Token, Operand::Proof, Operand::Method, Operand::Url],
        options: OPTIONS_OF_CHECK,
    };

    fn run(call: &Call, arguments: &Arguments) -> Result<(), Error> {
        let request = arguments.request.unwrap_or_default();
        reply_verdict(call, arguments, call.admit(arguments), |token| {
            prove(call.engine, &call.server, token, &arguments.demands, request)
        })
    }
}

pub(super) struct Consume;

impl Command for Consume {
    const DEFINITION: Definition = Definition {
        name: c"jwt.consume",
        summary: c"Checks and spends a refresh or one-time token in one step.",
        effect: Effect::Grows,
        operands: &[Operand::Token],
        options: &[
            Keyword::Grace,
            Keyword::OnReuse,
            Keyword::Attempt,
            Keyword::Claim,
            Keyword::NoClaim,
            Keyword::Typ,
            Keyword::Scope,
            Keyword::AnyOf,
            Keyword::Bound,
            Keyword::WithCause,
            Keyword::By,
            Keyword::Reason,
            Keyword::Realm,
        ],
    };

    fn run(call: &Call, arguments: &Arguments) -> Result<(), Error> {
        reply_verdict(call, arguments, call.admit(arguments), |token| {
            call.writer(arguments).consume(token, &arguments.demands, arguments.consumption)
        })
    }
}

pub(super) struct IsRevoked;

impl Command for IsRevoked {
    const DEFINITION: Definition = Definition {
        name: c"jwt.isrevoked",
        summary: c"Tells whether any revocation covers a token, expired or not.",
        effect: Effect::Reads,
        operands: &[Operand::Token],
        options: &[Keyword::Realm],
    };

    fn run(call: &Call, arguments: &Arguments) -> Result<(), Error> {
        match offload::admit::<Self>(call, arguments.token())? {
            Poll::Pending => Ok(()),
            Poll::Ready(token) => {
                call.reply_number(read::is_revoked(call.engine, &call.server, &token)?)
            }
        }
    }
}

/// A rejection is a reply and no error, since applications fail open on errors.
fn reply_verdict(
    call: &Call,
    arguments: &Arguments,
    admitted: Result<Admitted, Error>,
    decide: impl FnOnce(&Admitted) -> Result<(), Error>,
) -> Result<(), Error> {
    let decided = admitted.and_then(|token| decide(&token).map(|()| token));
    let rejection;
    let (status, detail) = match &decided {
        Ok(token) => (Status::Valid, token.payload()),
        Err(error) => {
            rejection = error.verdict().ok_or_else(|| error.clone())?;
            (rejection.0, rejection.1.as_str())
        }
    };
    call.engine.stats.count_verdict(status);
    call.context.reply_array(2 + usize::from(arguments.with_cause));
    call.context.reply_text(status.name());
    call.context.reply_text(detail);
    if arguments.with_cause {
        let cause = decided.as_ref().err().and_then(Error::cause);
        Reply::Text(cause.map(|cause| cause.render())).send(call.context);
    }
    Ok(())
}
