//! `max-entries` and `when-full`. All work here comes in steps of one key, so that neither a
//! command nor the timer holds the server up.

use super::apply::{Origin, apply};
use super::server::Server;
use super::settings::WhenFull;
use super::state::Engine;
use super::stats::Counter;
use crate::base::time::Millis;
use crate::capacity::{Rank, RankedEntry};
use crate::revocation::{Action, Change, Error, Event, Store, Write};

/// About a millisecond's worth.
const STEPS_PER_COMMAND: usize = 200;

/// A run of `when-full evict` that is under way.
#[derive(Clone, Copy)]
pub(super) struct Eviction {
    entries_at_start: usize,
    dropped: usize,
}

/// Comes before a new token entry, and before any other write of the same command.
pub(super) fn make_room(
    engine: &Engine,
    server: &impl Server,
    origin: Origin,
) -> Result<(), Error> {
    let (max_entries, when_full) = (engine.settings().max_entries.0, engine.settings().when_full);
    let before = engine.entries();
    let is_full = || max_entries > 0 && engine.entries() >= max_entries;
    let mut steps = 0;
    while is_full()
        && (drop_soonest(engine, server, server.now() - 1)?.is_some()
            || look_up_expiry(engine, server))
    {
        steps += 1;
        // More may have expired. The new entry takes the place of one that has.
        if steps == STEPS_PER_COMMAND && engine.entries() < before {
            return Ok(());
        } else if steps == STEPS_PER_COMMAND {
            break;
        }
    }
    match when_full {
        _ if !is_full() => Ok(()),
        WhenFull::Reject => Err(Error::Full { max_entries }),
        // Until a scan has listed the entries, nobody knows which expire soonest. Going over the
        // limit meanwhile does less harm than reviving the wrong tokens.
        WhenFull::Evict if !engine.counts.borrow().has_listed_all => Ok(()),
        WhenFull::Evict => evict(engine, server, origin),
    }
}

/// One step of the work that commands have left for the timer. Returns whether there was one.
pub fn work_on_entries(engine: &Engine, server: &impl Server) -> bool {
    if engine.eviction.get().is_some() && server.is_replica() {
        end_eviction(engine, server);
    }
    match engine.eviction.get() {
        Some(_) => server.may_write() && evict_one(engine, server).unwrap_or(false),
        None => look_up_expiry(engine, server),
    }
}

fn evict(engine: &Engine, server: &impl Server, origin: Origin) -> Result<(), Error> {
    if engine.eviction.get().is_none() {
        engine.eviction.set(Some(Eviction { entries_at_start: engine.entries(), dropped: 0 }));
        engine.counts.borrow_mut().is_evicting = true;
        let change = Change { events: vec![Event::new(Action::Evict)], ..Change::default() };
        apply(engine, server, origin, &change)?;
    }
    for _ in 0..STEPS_PER_COMMAND {
        if !evict_one(engine, server)? {
            break;
        }
    }
    Ok(())
}

/// Returns whether the eviction goes on.
fn evict_one(engine: &Engine, server: &impl Server) -> Result<bool, Error> {
    let Some(Eviction { entries_at_start, dropped }) = engine.eviction.get() else {
        return Ok(false);
    };
    let tenth = (entries_at_start / 10).max(1);
    let (limit, when_full) = (engine.settings().max_entries.0, engine.settings().when_full);
    let is_wanted = when_full == WhenFull::Evict
        && limit <= entries_at_start
        && engine.counts.borrow().has_listed_all
        && dropped < tenth
        && engine.entries() > entries_at_start - tenth;
    if is_wanted && look_up_expiry(engine, server) {
        return Ok(true);
    }
    match if is_wanted { drop_soonest(engine, server, Millis::MAX)? } else { None } {
        Some(is_dropped) => {
            let count = usize::from(is_dropped);
            engine.stats.add(Counter::Evictions, count);
            engine.eviction.set(Some(Eviction { entries_at_start, dropped: dropped + count }));
            Ok(true)
        }
        None => {
            end_eviction(engine, server);
            Ok(false)
        }
    }
}

fn end_eviction(engine: &Engine, server: &impl Server) {
    engine.counts.borrow_mut().is_evicting = false;
    if let Some(Eviction { dropped, .. }) = engine.eviction.take() {
        server.warn(&format!(
            "max-entries is reached: when-full evict dropped {dropped} entries, whose tokens are \
             valid again"
        ));
    }
}

/// Looks up one expiry that a key event left open. Returns whether there was one.
fn look_up_expiry(engine: &Engine, server: &impl Server) -> bool {
    let first_from = |rank| engine.counts.borrow().first_from(rank);
    let unknown = first_from(Rank::Unknown).filter(|entry| entry.rank == Rank::Unknown);
    let spared = || first_from(Rank::Spared).filter(|_| engine.eviction.get().is_none());
    unknown.or_else(spared).map(|listed| confirm(engine, server, &listed)).is_some()
}

/// Takes on the entry that is listed as ending soonest, unless that is after `latest`. Returns
/// whether it was as listed, and so is deleted.
fn drop_soonest(
    engine: &Engine,
    server: &impl Server,
    latest: Millis,
) -> Result<Option<bool>, Error> {
    let soonest = engine.counts.borrow().first_from(Rank::EndsAt(Millis::MIN));
    let Some(listed) = soonest.filter(|listed| listed.rank <= Rank::EndsAt(latest)) else {
        return Ok(None);
    };
    let is_as_listed = confirm(engine, server, &listed);
    if is_as_listed {
        let delete = Write::Delete { name: listed.name.to_vec() };
        server.in_db(listed.db, || server.write(&delete)).transpose()?;
        engine.counts.borrow_mut().unlist(listed.db, &listed.name);
    }
    Ok(Some(is_as_listed))
}

/// Whether the entry is as listed. If not, the list is corrected.
fn confirm(engine: &Engine, store: &impl Store, listed: &RankedEntry) -> bool {
    match store.in_db(listed.db, || store.entry(&listed.name)).flatten() {
        Some(entry) if listed.rank == Rank::EndsAt(entry.ends.unwrap_or(Millis::MAX)) => {
            return true;
        }
        Some(entry) => engine.counts.borrow_mut().list(listed.db, &listed.name, entry.ends),
        None => engine.counts.borrow_mut().unlist(listed.db, &listed.name),
    }
    false
}
