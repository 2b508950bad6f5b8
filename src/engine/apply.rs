//! The one place where a change reaches the keyspace, and is announced and recorded.

use serde::Serialize;

use super::audit;
use super::server::Server;
use super::state::Engine;
use super::stats::Counter;
use crate::base::time::Millis;
use crate::revocation::{Action, Change, Db, Error, Event, Kind, Slot, Write};

const CHANNEL: &str = "jwt-events";

/// What the sender of a write says about it.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Note<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<&'a str>,
}

#[derive(Clone, Copy)]
pub(super) struct Origin<'a> {
    /// `*` for all realms.
    pub realm: &'a str,
    pub slot: Option<&'a Slot>,
    pub note: Note<'a>,
    /// The moment that the change goes by, such as a bump's cutoff.
    pub now: Millis,
}

#[derive(Serialize)]
struct Message<'a> {
    event: Action,
    db: Db,
    at: Millis,
    realm: &'a str,
    #[serde(flatten)]
    details: &'a Event,
    #[serde(flatten)]
    note: Note<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    user: Option<&'a str>,
}

pub(super) fn apply(
    engine: &Engine,
    server: &impl Server,
    origin: Origin,
    change: &Change,
) -> Result<(), Error> {
    for write in &change.writes {
        server.write(write)?;
        // The key event did not tell the expiry. This saves looking it up.
        if let Write::Set { name, ends, .. } = write
            && engine.scans_expiries()
            && engine.naming.parse(name.as_bytes()).is_some_and(|(key, _)| key.kind == Kind::Token)
        {
            engine.counts.borrow_mut().list(server.db(), name.as_bytes(), *ends);
        }
    }
    engine.stats.add(Counter::Revocations, change.revocations);
    if !change.events.is_empty() {
        announce(engine, server, origin, &change.events);
    }
    Ok(())
}

fn announce(engine: &Engine, server: &impl Server, origin: Origin, events: &[Event]) {
    let (Origin { realm, note, .. }, user) = (origin, server.user());
    let (db, at, user) = (server.db(), origin.now, user.as_deref());
    let publish = |details: &Event| {
        let message = Message { event: details.action, db, at, realm, details, note, user };
        let message = serde_json::to_string(&message).expect("text and numbers serialise");
        server.publish(CHANNEL, &message);
        message
    };
    let messages: Vec<_> = events.iter().map(publish).collect();
    audit::record(engine, server, origin, events.iter().zip(messages));
}
