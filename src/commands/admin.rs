//! The commands that act on one node's own state.

use super::definition::Effect;
use super::{Arguments, Call, Command, Definition};
use crate::revocation::Error;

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
        call.module.reload().map_err(Error::Misuse)?;
        call.context.reply_word(c"OK");
        Ok(())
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
        call.context.reply_word(c"OK");
        Ok(())
    }
}
