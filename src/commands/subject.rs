//! The commands on a subject's version and ban.

use super::definition::{Effect, Keyword, Operand};
use super::{Arguments, Call, Command, Definition};
use crate::revocation::Error;

pub(super) struct BumpVersion;

impl Command for BumpVersion {
    const DEFINITION: Definition = Definition {
        name: c"jwt.bumpver",
        summary: c"Ends all of a subject's tokens.",
        effect: Effect::Writes,
        operands: &[Operand::Subject],
        options: &[Keyword::Realm],
    };

    fn run(call: &Call, arguments: &Arguments) -> Result<(), Error> {
        call.reply_number(call.engine.bump(&call.store, arguments.subject()?)?)
    }
}

pub(super) struct GetVersion;

impl Command for GetVersion {
    const DEFINITION: Definition = Definition {
        name: c"jwt.getver",
        summary: c"Returns the version that a subject's new tokens must carry.",
        effect: Effect::Reads,
        operands: &[Operand::Subject],
        options: &[Keyword::Realm],
    };

    fn run(call: &Call, arguments: &Arguments) -> Result<(), Error> {
        call.reply_number(call.engine.version(&call.store, arguments.subject()?)?)
    }
}

pub(super) struct SetVersion;

impl Command for SetVersion {
    const DEFINITION: Definition = Definition {
        name: c"jwt.setver",
        summary: c"Imports a subject's version, and never lowers it.",
        effect: Effect::Grows,
        operands: &[Operand::Subject, Operand::Version],
        options: &[Keyword::Realm],
    };

    fn run(call: &Call, arguments: &Arguments) -> Result<(), Error> {
        let subject = arguments.subject()?;
        call.reply_number(call.engine.raise_version(&call.store, subject, arguments.version)?)
    }
}

pub(super) struct Ban;

impl Command for Ban {
    const DEFINITION: Definition = Definition {
        name: c"jwt.ban",
        summary: c"Ends all of a subject's tokens, and refuses new ones.",
        effect: Effect::Writes,
        operands: &[Operand::Subject],
        options: &[Keyword::Ex, Keyword::Realm],
    };

    fn run(call: &Call, arguments: &Arguments) -> Result<(), Error> {
        call.reply_number(call.engine.ban(&call.store, arguments.subject()?, arguments.duration)?)
    }
}

pub(super) struct IsBanned;

impl Command for IsBanned {
    const DEFINITION: Definition = Definition {
        name: c"jwt.isbanned",
        summary: c"Tells whether a subject is banned.",
        effect: Effect::Reads,
        operands: &[Operand::Subject],
        options: &[Keyword::Realm],
    };

    fn run(call: &Call, arguments: &Arguments) -> Result<(), Error> {
        call.reply_number(call.engine.is_banned(&call.store, arguments.subject()?)?)
    }
}

pub(super) struct Unban;

impl Command for Unban {
    const DEFINITION: Definition = Definition {
        name: c"jwt.unban",
        summary: c"Lifts a ban. Older tokens stay dead.",
        effect: Effect::Writes,
        operands: &[Operand::Subject],
        options: &[Keyword::Realm],
    };

    fn run(call: &Call, arguments: &Arguments) -> Result<(), Error> {
        call.reply_number(call.engine.unban(&call.store, arguments.subject()?)?)
    }
}
