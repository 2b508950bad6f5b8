//! A block is a cutoff that also refuses later tokens, for a while or until it is lifted.

use super::writes::Edit;
use super::{Cutoff, Hit, LAST_BLOCK, LIFTED, SUMMARY_OF_BLOCKS, Summary, Target};
use crate::base::time::{FAR, Millis};
use crate::revocation::{Action, Draft, Error, Event, Keyspace, Kind, TURNS_PER_MILLI};
use crate::token::Claims;

/// One that is in force.
#[derive(Debug)]
pub struct Block {
    pub target: Target<'static>,
    /// When it was last sent.
    pub since: Millis,
    /// `None` is for good.
    pub until: Option<Millis>,
}

/// `kind` says whose cutoffs change. Returns whether no such block was in force.
pub fn block(
    draft: &mut Draft<impl Keyspace>,
    kind: Kind,
    target: &Target,
    duration: Option<Millis>,
) -> Result<bool, Error> {
    let edit = Edit::begin(draft, kind, target)?;
    let old_end = edit.old.and_then(|old| old.blocked_until).unwrap_or(LIFTED);
    let until = duration.map_or(FAR, |duration| draft.now + duration).max(old_end);
    let cutoff = Cutoff { blocked_until: Some(until), ..edit.with(Cutoff::at(draft, None)) };
    edit.finish(draft, cutoff)?;
    draft.announce(Event {
        cutoff: Some(cutoff.last_second()),
        until: cutoff.end_of_block(),
        is_news: until != old_end,
        ..target.event(Action::Block)
    });
    Ok(old_end <= draft.now)
}

/// The cutoff stays. Returns whether a block was in force.
pub fn unblock(
    draft: &mut Draft<impl Keyspace>,
    kind: Kind,
    target: &Target,
) -> Result<bool, Error> {
    let edit = Edit::begin(draft, kind, target)?;
    let Some(old) = edit.old.filter(|old| old.is_blocking(draft.now)) else { return Ok(false) };
    edit.finish(draft, Cutoff { blocked_until: Some(LIFTED), ..old })?;
    draft.announce(target.event(Action::Unblock));
    Ok(true)
}

/// Those in the hash `name`, in order.
pub fn blocks(keyspace: &impl Keyspace, name: &str, now: Millis) -> Result<Vec<Block>, Error> {
    let mut blocks = Vec::new();
    for (field, value) in keyspace.all_fields(name)? {
        let Some(target) = Target::of_field(&field) else { continue };
        let cutoff = Cutoff::read(name, "cutoff", value.as_bytes())?;
        if cutoff.is_blocking(now) {
            let since = cutoff.turn.unwrap_or(0) / TURNS_PER_MILLI;
            blocks.push(Block { target, since, until: cutoff.end_of_block() });
        }
    }
    blocks.sort_by(|a, b| a.target.cmp(&b.target));
    Ok(blocks)
}

/// Whoever holds a leaked key could otherwise log anybody out. Damage holds up no revocation.
pub fn check_key(draft: &Draft<impl Keyspace>, claims: &Claims) -> Result<(), Error> {
    let in_hash = |kind| {
        let name = draft.name(kind, "");
        Summary::read(draft.keyspace, &name).ok()??.on_key_of(draft.keyspace, &name, claims).ok()
    };
    let mut hits = [Kind::Cutoffs, Kind::SharedCutoffs].into_iter().filter_map(in_hash).flatten();
    Ok(hits.try_for_each(|hit: Hit| hit.check_not_blocking(draft.now))?)
}

/// The fields that restore the hash's last block, or all of its blocks, after a crash.
pub fn fields_of_blocks(keyspace: &impl Keyspace, name: &str, all: bool) -> Option<Vec<String>> {
    let last = String::from_utf8_lossy(keyspace.field(name, LAST_BLOCK).ok()??.as_ref()).into();
    match all {
        true => keyspace.field_names(name).ok(),
        false => Some(SUMMARY_OF_BLOCKS.into_iter().map(String::from).chain([last]).collect()),
    }
}
