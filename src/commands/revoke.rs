//! The commands that revoke a token, a session, or all tokens up to a moment, and the one that
//! accepts a loss.

use std::ffi::CStr;

use super::arguments::Arguments;
use super::call::{Call, Command};
use super::definition::{Definition, Effect, Keyword, Operand};
use crate::revocation::Error;
use crate::revocation::cutoff::Target;
use crate::revocation::token::Along;

pub(super) struct Revoke;

impl Command for Revoke {
    const DEFINITION: Definition = Definition {
        name: c"jwt.revoke",
        summary: c"Revokes a token, and optionally its session.",
        effect: Effect::Grows,
        operands: &[Operand::Token],
        options: &[
            Keyword::Session,
            Keyword::SoFar,
            Keyword::NoWait,
            Keyword::By,
            Keyword::Reason,
            Keyword::Realm,
        ],
    };

    fn run(call: &Call, arguments: &Arguments) -> Result<(), Error> {
        let along = match (arguments.with_session, arguments.so_far) {
            (false, false) => Along::Nothing,
            (true, false) => Along::Session,
            (true, true) => Along::SessionSoFar,
            (false, true) => return Err(Error::Input("SOFAR goes with SESSION".into())),
        };
        let token = call.admit(arguments)?;
        call.reply_confirmed(arguments, call.writer(arguments).revoke(&token, along)?)
    }
}

pub(super) struct RevokeId;

impl Command for RevokeId {
    const DEFINITION: Definition = Definition {
        name: c"jwt.revokeid",
        summary: c"Revokes a token by its id, without the token.",
        effect: Effect::Grows,
        operands: &[Operand::Subject, Operand::Id],
        options: &[Keyword::ExAt, Keyword::NoWait, Keyword::By, Keyword::Reason, Keyword::Realm],
    };

    fn run(call: &Call, arguments: &Arguments) -> Result<(), Error> {
        let subject = arguments.subject()?;
        call.reply_confirmed(
            arguments,
            call.writer(arguments).revoke_id(subject, arguments.id, arguments.expiry)?,
        )
    }
}

pub(super) struct EndSession;

impl Command for EndSession {
    const DEFINITION: Definition = Definition {
        name: c"jwt.endsession",
        summary: c"Ends one device's access and refresh tokens.",
        effect: Effect::Grows,
        operands: &[Operand::Subject, Operand::Session],
        options: &[Keyword::Owned, Keyword::NoWait, Keyword::By, Keyword::Reason, Keyword::Realm],
    };

    fn run(call: &Call, arguments: &Arguments) -> Result<(), Error> {
        let subject = arguments.subject()?;
        call.reply_confirmed(
            arguments,
            call.writer(arguments).end_session(
                subject,
                arguments.session,
                arguments.only_if_owned,
            )?,
        )
    }
}

pub(super) struct Logout;

impl Command for Logout {
    const DEFINITION: Definition = Definition {
        name: c"jwt.logout",
        summary: c"Acts on an OpenID Connect back-channel logout token.",
        effect: Effect::Grows,
        operands: &[Operand::Token],
        options: &[Keyword::NoWait, Keyword::By, Keyword::Reason, Keyword::Realm],
    };

    fn run(call: &Call, arguments: &Arguments) -> Result<(), Error> {
        let token = call.engine.admission.admit_logout(&call.server, arguments.token())?;
        call.reply_confirmed(arguments, call.writer(arguments).logout(&token)?)
    }
}

pub(super) struct RevokeAll;

impl Command for RevokeAll {
    const SINCE: &CStr = c"0.2.0";
    const DEFINITION: Definition = Definition {
        name: c"jwt.revokeall",
        summary: c"Ends all tokens issued so far, or all of those with some claim.",
        effect: Effect::Writes,
        operands: &[Operand::Route],
        options: &[
            Keyword::OneClaim,
            Keyword::Before,
            Keyword::Force,
            Keyword::NoWait,
            Keyword::By,
            Keyword::Reason,
            Keyword::Realm,
        ],
    };

    fn run(call: &Call, arguments: &Arguments) -> Result<(), Error> {
        let target =
            arguments.claim.map_or(Target::All, |(name, value)| Target::claim(name, value));
        let cutoff =
            call.writer(arguments).revoke_all(arguments.sweep(), &target, arguments.before)?;
        call.reply_confirmed(arguments, cutoff)
    }
}

pub(super) struct Adopt;

impl Command for Adopt {
    const SINCE: &CStr = c"0.3.0";
    const DEFINITION: Definition = Definition {
        name: c"jwt.adopt",
        summary: c"Accepts a loss, so that the tokens from before it count again.",
        effect: Effect::Writes,
        operands: &[Operand::Route],
        options: &[Keyword::NoWait, Keyword::By, Keyword::Reason, Keyword::Realm],
    };

    fn run(call: &Call, arguments: &Arguments) -> Result<(), Error> {
        let was_lost = call.writer(arguments).adopt(arguments.sweep())?;
        call.module.attend_to_ledgers(call.context);
        call.reply_confirmed(arguments, was_lost)
    }
}
