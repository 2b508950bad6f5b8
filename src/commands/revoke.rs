//! The commands that revoke a token or a session.

use super::definition::{Effect, Keyword, Operand};
use super::{Arguments, Call, Command, Definition};
use crate::revocation::Error;

pub(super) struct Revoke;

impl Command for Revoke {
    const DEFINITION: Definition = Definition {
        name: c"jwt.revoke",
        summary: c"Revokes a token, and optionally its session.",
        effect: Effect::Grows,
        operands: &[Operand::Token],
        options: &[Keyword::Session, Keyword::Realm],
    };

    fn run(call: &Call, arguments: &Arguments) -> Result<(), Error> {
        let token = call.engine.admit(arguments.token())?;
        call.reply_number(call.engine.revoke(&call.store, &token, arguments.with_session)?)
    }
}

pub(super) struct RevokeId;

impl Command for RevokeId {
    const DEFINITION: Definition = Definition {
        name: c"jwt.revokeid",
        summary: c"Revokes a token by its id, without the token.",
        effect: Effect::Grows,
        operands: &[Operand::Subject, Operand::Id],
        options: &[Keyword::ExAt, Keyword::Realm],
    };

    fn run(call: &Call, arguments: &Arguments) -> Result<(), Error> {
        let subject = arguments.subject()?;
        call.reply_number(call.engine.revoke_id(
            &call.store,
            subject,
            arguments.id,
            arguments.expiry,
        )?)
    }
}

pub(super) struct EndSession;

impl Command for EndSession {
    const DEFINITION: Definition = Definition {
        name: c"jwt.endsession",
        summary: c"Ends one device's access and refresh tokens.",
        effect: Effect::Grows,
        operands: &[Operand::Subject, Operand::Session],
        options: &[Keyword::Realm],
    };

    fn run(call: &Call, arguments: &Arguments) -> Result<(), Error> {
        let subject = arguments.subject()?;
        call.reply_number(call.engine.end_session(&call.store, subject, arguments.session)?)
    }
}

pub(super) struct Logout;

impl Command for Logout {
    const DEFINITION: Definition = Definition {
        name: c"jwt.logout",
        summary: c"Acts on an OpenID Connect back-channel logout token.",
        effect: Effect::Grows,
        operands: &[Operand::Token],
        options: &[Keyword::Realm],
    };

    fn run(call: &Call, arguments: &Arguments) -> Result<(), Error> {
        call.reply_number(call.engine.logout(&call.store, arguments.token())?)
    }
}
