//! Writing the audit trail, and trimming it. Neither ever fails a command.

use super::apply::Origin;
use super::books::Place;
use super::server::Server;
use super::state::Engine;
use super::stats::Counter;
use crate::revocation::audit::{self, Retention};
use crate::revocation::{Action, Error, Event, Kind, Scope, Slot, Store, Write};
use crate::token::DEFAULT_REALM;

/// At ten calls a second, a cluster node looks at each of its streams within 13 seconds.
const STREAMS_PER_CALL: usize = 128;

/// Each event comes with its message. A change's events are all on one subject, or on none.
pub(super) fn record<'a>(
    engine: &Engine,
    server: &impl Server,
    origin: Origin,
    events: impl Iterator<Item = (&'a Event, String)>,
) {
    let Some(retention) = engine.settings().retention(origin.now) else { return };
    let (events, records): (Vec<_>, Vec<_>) =
        events.filter(|(event, _)| is_recorded(event, origin)).unzip();
    let Some(last) = events.last() else { return };
    // An erased subject's history stays empty.
    let subject = last.subject.as_deref().filter(|_| last.action != Action::Forget);
    let scope = Scope { naming: &engine.naming, realm: origin.realm, slot: origin.slot };
    if let Err(why) = add(server, scope, subject, &records, retention) {
        if engine.stats.get(Counter::AuditErrors) == 0 {
            server
                .warn(&format!("an audit record was not written, and INFO counts any more: {why}"));
        }
        engine.stats.add(Counter::AuditErrors, records.len());
    }
}

fn is_recorded(event: &Event, origin: Origin) -> bool {
    match event.action {
        Action::Consume => false,
        // Every slot gets the same command.
        Action::RevokeAll | Action::Block | Action::Unblock => {
            event.is_news && origin.slot.is_none_or(|slot| slot.number == 0)
        }
        _ => event.is_news,
    }
}

fn add(
    server: &impl Server,
    scope: Scope,
    subject: Option<&str>,
    records: &[String],
    retention: Retention,
) -> Result<(), Error> {
    if server.is_short_of_memory() {
        return Err(Error::OutOfMemory);
    }
    let stream = scope.name(Kind::Audit, "");
    let in_stream = write_all(server, &audit::add_to_stream(server, stream, records, retention));
    if let Some(subject) = subject {
        let history = scope.name(Kind::History, subject);
        write_all(server, &audit::add_to_history(server, history, records, retention))?;
    }
    in_stream
}

/// Drops a few records that have passed their retention. Returns whether it found any.
pub fn trim_audit(engine: &Engine, server: &impl Server) -> bool {
    let retention = engine.settings().retention(server.now());
    let Some(retention) = retention.filter(|_| server.may_write()) else { return false };
    for _ in 0..STREAMS_PER_CALL {
        let Place { db, slot: number } = engine.trimming.get();
        let slot = engine.naming.slot_numbered(number);
        let scope = Scope { naming: &engine.naming, realm: DEFAULT_REALM, slot: slot.as_ref() };
        match server.in_db(db, || trim_stream(server, scope, retention)) {
            Some(true) => return true,
            Some(false) if slot.is_some() && number + 1 < Slot::COUNT => {
                engine.trimming.set(Place { db, slot: number + 1 });
            }
            Some(false) => engine.trimming.set(Place { db: db + 1, slot: 0 }),
            None => {
                engine.trimming.take();
                break;
            }
        }
    }
    false
}

fn trim_stream(server: &impl Server, scope: Scope, retention: Retention) -> bool {
    let writes = audit::expired(server, scope, retention).unwrap_or_default();
    !writes.is_empty()
        && scope.slot.is_none_or(|slot| server.holds_whole_slot(slot))
        && write_all(server, &writes).is_ok()
}

fn write_all(store: &impl Store, writes: &[Write]) -> Result<(), Error> {
    writes.iter().try_for_each(|write| store.write(write))
}
