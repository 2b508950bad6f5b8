//! A command's writes, as a value. Every reason to refuse the command is found before the value
//! is applied, so a command that fails has written nothing.

use super::event::Event;
use super::keyspace::Keyspace;
use super::names::{Kind, Scope};
use crate::base::time::Millis;
use crate::revocation::cut::Turn;
use crate::revocation::ledger::Loss;
use crate::token::RealmSettings;

/// One of the server's own commands. These, and never the module's, reach replicas and the AOF.
#[derive(Clone, Debug, PartialEq)]
pub enum Write {
    Set {
        name: String,
        value: String,
        ends: Option<Millis>,
    },
    SetIfAbsent {
        name: String,
        value: String,
        ends: Millis,
    },
    ExpireAt {
        name: String,
        ends: Millis,
    },
    Persist {
        name: String,
    },
    Delete {
        name: Vec<u8>,
    },
    SetFields {
        name: String,
        fields: Vec<(String, String)>,
    },
    DeleteFields {
        name: String,
        fields: Vec<String>,
    },
    /// To the end of a stream.
    Append {
        name: String,
        record: String,
    },
    /// Drops a stream's records from before this id.
    DropRecords {
        name: String,
        first_kept: String,
    },
    /// To the front of a list, one after the other.
    Push {
        name: String,
        records: Vec<String>,
    },
    /// Keeps the front of a list.
    Trim {
        name: String,
        length: usize,
    },
}

#[derive(Debug, Default)]
pub struct Change {
    pub writes: Vec<Write>,
    pub events: Vec<Event>,
    /// Whether it creates a token's entry, which counts towards `max-entries`.
    pub adds_token_entry: bool,
    /// Token and session entries that it creates.
    pub revocations: usize,
    /// Whether it ends a live session on a list.
    pub ends_listed_session: bool,
}

/// A change in the making, in one realm and one cluster slot. Reads do not see its writes.
pub struct Draft<'a, K> {
    pub keyspace: &'a K,
    pub scope: Scope<'a>,
    pub settings: &'a RealmSettings,
    pub now: Millis,
    /// How far the issuer's clock has lately been ahead.
    pub lead: Millis,
    pub turn: Turn,
    pub loss: Option<Loss>,
    pub change: Change,
}

impl<K: Keyspace> Draft<'_, K> {
    pub(crate) fn name(&self, kind: Kind, id: &str) -> String {
        self.scope.name(kind, id)
    }

    /// Up to when an ending reaches: now by the issuer's clock, or the `iat` of the token at hand if
    /// that is later still. Tokens that were issued together with that one are then covered too.
    pub(crate) fn reach(&self, iat: Option<Millis>) -> Millis {
        iat.unwrap_or(0).min(self.now + self.settings.clock_tolerance()).max(self.now + self.lead)
    }

    pub(crate) fn write(&mut self, write: Write) {
        self.change.writes.push(write);
    }

    pub(crate) fn announce(&mut self, event: Event) {
        self.change.events.push(event);
    }
}
