//! The commands that show and erase what is known of a subject.

use std::ffi::CStr;

use super::arguments::Arguments;
use super::call::{Call, Command};
use super::definition::{Definition, Effect, Keyword, Operand};
use super::reply::Reply;
use crate::engine::read;
use crate::revocation::Error;

pub(super) struct History;

impl Command for History {
    const SINCE: &CStr = c"0.2.0";
    const DEFINITION: Definition = Definition {
        name: c"jwt.history",
        summary: c"Returns a subject's audit records, newest first.",
        effect: Effect::Reads,
        operands: &[Operand::Subject],
        options: &[Keyword::Count, Keyword::Realm],
    };

    fn run(call: &Call, arguments: &Arguments) -> Result<(), Error> {
        let (subject, count) = (arguments.subject()?, arguments.count.unwrap_or(usize::MAX));
        Reply::texts(read::history(call.engine, &call.server, subject, count)?).send(call.context);
        Ok(())
    }
}

pub(super) struct Forget;

impl Command for Forget {
    const SINCE: &CStr = c"0.2.0";
    const DEFINITION: Definition = Definition {
        name: c"jwt.forget",
        summary: c"Ends all of a subject's tokens, and erases what is stored on it.",
        effect: Effect::Writes,
        operands: &[Operand::Subject],
        options: &[Keyword::NoWait, Keyword::By, Keyword::Reason, Keyword::Realm],
    };

    fn run(call: &Call, arguments: &Arguments) -> Result<(), Error> {
        call.reply_confirmed(arguments, call.writer(arguments).forget(arguments.subject()?)?)
    }
}
