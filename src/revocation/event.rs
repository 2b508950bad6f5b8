//! What a write announces. An event never holds a token.

use serde::Serialize;

use super::{Db, Store};
use crate::base::time::Millis;
use crate::token::Claims;

const CHANNEL: &str = "jwt-events";

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Action {
    Revoke,
    EndSession,
    Bump,
    Ban,
    Unban,
    Consume,
    Reuse,
    Evict,
}

/// Whom or what an event is about.
#[derive(Clone, Copy, Default, Serialize)]
pub(super) struct About<'a> {
    pub realm: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<&'a str>,
}

#[derive(Serialize)]
struct Event<'a> {
    event: Action,
    db: Db,
    at: Millis,
    #[serde(flatten)]
    about: About<'a>,
}

impl<'a> About<'a> {
    pub fn token(realm: &'a str, claims: &'a Claims) -> Self {
        Self {
            realm,
            subject: claims.subject.as_deref(),
            id: Some(&claims.id),
            session: claims.session.as_deref(),
        }
    }

    pub fn announce(self, store: &impl Store, event: Action) {
        let event = Event { event, db: store.db(), at: store.now(), about: self };
        store.publish(CHANNEL, &serde_json::to_string(&event).expect("text and numbers serialise"));
    }
}
