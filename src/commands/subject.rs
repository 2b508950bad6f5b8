//! The commands on a subject's version and ban.

use super::arguments::Arguments;
use super::call::{Call, Command};
use super::definition::{Definition, Effect, Keyword, Operand};
use crate::engine::read;
use crate::revocation::Error;

pub(super) struct BumpVersion;

impl Command for BumpVersion {
    const DEFINITION: Definition = Definition {
        name: c"jwt.bumpver",
        summary: c"Ends all of a subject's tokens.",
        effect: Effect::Writes,
        operands: &[Operand::Subject],
        options: &[Keyword::NoWait, Keyword::By, Keyword::Reason, Keyword::Realm],
    };

    fn run(call: &Call, arguments: &Arguments) -> Result<(), Error> {
        call.reply_confirmed(arguments, call.writer(arguments).bump(arguments.subject()?)?)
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
        call.reply_number(read::version(call.engine, &call.server, arguments.subject()?)?)
    }
}

pub(super) struct SetVersion;

impl Command for SetVersion {
    const DEFINITION: Definition = Definition {
        name: c"jwt.setver",
        summary: c"Imports a subject's version, and never lowers it.",
        effect: Effect::Grows,
        operands: &[Operand::Subject, Operand::Version],
        options: &[Keyword::NoWait, Keyword::By, Keyword::Reason, Keyword::Realm],
    };

    fn run(call: &Call, arguments: &Arguments) -> Result<(), Error> {
        let subject = arguments.subject()?;
        call.reply_confirmed(
            arguments,
            call.writer(arguments).raise_version(subject, arguments.version)?,
        )
    }
}

pub(super) struct Ban;

impl Command for Ban {
    const DEFINITION: Definition = Definition {
        name: c"jwt.ban",
        summary: c"Ends all of a subject's tokens, and refuses new ones.",
        effect: Effect::Writes,
        operands: &[Operand::Subject],
        options: &[Keyword::Ex, Keyword::NoWait, Keyword::By, Keyword::Reason, Keyword::Realm],
    };

    fn run(call: &Call, arguments: &Arguments) -> Result<(), Error> {
        call.reply_confirmed(
            arguments,
            call.writer(arguments).ban(arguments.subject()?, arguments.duration)?,
        )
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
        call.reply_number(read::is_banned(call.engine, &call.server, arguments.subject()?)?)
    }
}

pub(super) struct Unban;

impl Command for Unban {
    const DEFINITION: Definition = Definition {
        name: c"jwt.unban",
        summary: c"Lifts a ban. Older tokens stay dead.",
        effect: Effect::Writes,
        operands: &[Operand::Subject],
        options: &[Keyword::By, Keyword::Reason, Keyword::Realm],
    };

    fn run(call: &Call, arguments: &Arguments) -> Result<(), Error> {
        call.reply_number(call.writer(arguments).unban(arguments.subject()?)?)
    }
}
