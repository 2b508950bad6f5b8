//! The commands that act on one node's own state.

use std::ffi::CStr;

use super::arguments::Arguments;
use super::call::{Call, Command};
use super::definition::{Definition, Effect, Keyword};
use crate::engine::read;
use crate::revocation::Error;

pub(super) struct Health;

impl Command for Health {
    const SINCE: &CStr = c"0.2.0";
    const DEFINITION: Definition = Definition {
        name: c"jwt.health",
        summary: c"Tells whether this node can decide on tokens.",
        effect: Effect::Probes,
        operands: &[],
        options: &[Keyword::Realm],
    };

    fn run(call: &Call, arguments: &Arguments) -> Result<(), Error> {
        read::health(call.engine, &call.server, arguments.realm)?;
        call.reply_ok()
    }
}

pub(super) struct Reload;

impl Command for Reload {
    const DEFINITION: Definition = Definition {
        name: c"jwt.reload",
        summary: c"Reads the key and realm files again, and fetches each key URL.",
        effect: Effect::Administers,
        operands: &[],
        options: &[],
    };

    fn run(call: &Call, _: &Arguments) -> Result<(), Error> {
        call.module.configuration.reload(call.engine).map_err(Error::Input)?;
        call.module.attend_to_ledgers(call.context);
        call.reply_ok()
    }
}

pub(super) struct Rebuild;

impl Command for Rebuild {
    const DEFINITION: Definition = Definition {
        name: c"jwt.rebuild",
        summary: c"Starts a rebuild of the Bloom filter.",
        effect: Effect::Administers,
        operands: &[],
        options: &[],
    };

    fn run(call: &Call, _: &Arguments) -> Result<(), Error> {
        call.module.rebuild(call.context);
        call.reply_ok()
    }
}
