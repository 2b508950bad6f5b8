//! The commands that block a claim's value or a signing key.

use std::ffi::CStr;

use super::arguments::Arguments;
use super::call::{Call, Command};
use super::definition::{Definition, Effect, Keyword, Operand};
use super::reply::Reply;
use crate::engine::sweep::{self, Listed};
use crate::revocation::Error;
use crate::revocation::cutoff::Target;

pub(super) struct Block;

impl Command for Block {
    const SINCE: &CStr = c"0.3.0";
    const DEFINITION: Definition = Definition {
        name: c"jwt.block",
        summary: c"Refuses the old and new tokens of a claim's value, or of a signing key.",
        effect: Effect::Writes,
        operands: &[Operand::Route],
        options: &[
            Keyword::OneClaim,
            Keyword::Key,
            Keyword::Ex,
            Keyword::Force,
            Keyword::NoWait,
            Keyword::By,
            Keyword::Reason,
            Keyword::Realm,
        ],
    };

    fn run(call: &Call, arguments: &Arguments) -> Result<(), Error> {
        let (writer, target) = (call.writer(arguments), target(arguments)?);
        call.reply_confirmed(
            arguments,
            writer.block(arguments.sweep(), &target, arguments.duration)?,
        )
    }
}

pub(super) struct Unblock;

impl Command for Unblock {
    const SINCE: &CStr = c"0.3.0";
    const DEFINITION: Definition = Definition {
        name: c"jwt.unblock",
        summary: c"Lifts a block. Tokens from before it stay dead.",
        effect: Effect::Writes,
        operands: &[Operand::Route],
        options: &[
            Keyword::OneClaim,
            Keyword::Key,
            Keyword::NoWait,
            Keyword::By,
            Keyword::Reason,
            Keyword::Realm,
        ],
    };

    fn run(call: &Call, arguments: &Arguments) -> Result<(), Error> {
        let was_in_force =
            call.writer(arguments).unblock(arguments.sweep(), &target(arguments)?)?;
        call.reply_confirmed(arguments, was_in_force)
    }
}

pub(super) struct Blocks;

impl Command for Blocks {
    const SINCE: &CStr = c"0.3.0";
    const DEFINITION: Definition = Definition {
        name: c"jwt.blocks",
        summary: c"Returns the blocks in force.",
        effect: Effect::Reads,
        operands: &[Operand::Route],
        options: &[Keyword::Realm],
    };

    fn run(call: &Call, arguments: &Arguments) -> Result<(), Error> {
        let describe = |Listed { realm, block, kid }| {
            let (claim, value, key) = match block.target {
                Target::Claim { name, value } => (Some(name), Some(value), None),
                Target::Key(key) => (None, None, Some(key)),
                Target::All => (None, None, None),
            };
            Reply::Map(vec![
                ("realm", Reply::Text(Some(realm))),
                ("claim", Reply::Text(claim.map(Into::into))),
                ("value", Reply::Text(value.map(Into::into))),
                ("key", Reply::Text(key.map(Into::into))),
                ("kid", Reply::Text(kid)),
                ("since", Reply::Number(Some(block.since))),
                ("until", Reply::Number(block.until)),
            ])
        };
        let blocks = sweep::blocks(call.engine, &call.server, arguments.sweep())?;
        Reply::List(blocks.into_iter().map(describe).collect()).send(call.context);
        Ok(())
    }
}

fn target<'a>(arguments: &Arguments<'a>) -> Result<Target<'a>, Error> {
    match (arguments.claim, arguments.key) {
        (Some((name, value)), None) => Ok(Target::claim(name, value)),
        (None, Some(name)) => Ok(Target::Key(name.into())),
        _ => Err(Error::Input("give either CLAIM name value or KEY kid".into())),
    }
}
