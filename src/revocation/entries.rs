//! The writes that revoke a token or a session. Each finds every reason to fail before it writes,
//! and none relies on the filter.

use super::admission::Prepared;
use super::event::{About, Action};
use super::names::Kind;
use super::subjects::Bump;
use super::{Admitted, Counter, Engine, Entry, Error, Store, Subject, TokenArgument, lifetime};
use crate::base::text::quoted;
use crate::base::time::Millis;

/// What a write did to an entry, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Change {
    Nothing,
    /// It was there, but too short or with a grace period.
    Strengthened,
    Created,
}

impl Engine {
    /// Returns whether anything is revoked that was not before.
    pub fn revoke(
        &self,
        store: &impl Store,
        admitted: &Admitted,
        with_session: bool,
    ) -> Result<bool, Error> {
        let (token, now) = (&*admitted.token, store.now());
        let session = with_session.then(|| token.session_name()).transpose()?;
        let ends = token.entry_end(now)?;
        admitted.check_reach(store)?;

        let mut change =
            self.write_token_entry(store, &token.realm.name, &token.names.entry, ends)?;
        if let Some(session) = session {
            change = change.max(self.write_session_entry(store, session, token, now)?);
        }
        let action = if with_session { Action::EndSession } else { Action::Revoke };
        Ok(conclude(store, change, admitted.about(), action))
    }

    pub fn revoke_id(
        &self,
        store: &impl Store,
        subject: Subject,
        id: &str,
        exp: Option<Millis>,
    ) -> Result<bool, Error> {
        let (place, now) = (self.locate(store, subject)?, store.now());
        let ends = match exp {
            Some(exp) => lifetime::for_expiry(exp, &place.realm.settings, now)?,
            None => lifetime::for_unknown_token(&place.realm.settings, now),
        };
        let change =
            self.write_token_entry(store, subject.realm, &place.name(Kind::Token, id), ends)?;
        Ok(conclude(store, change, About { id: Some(id), ..subject.about() }, Action::Revoke))
    }

    pub fn end_session(
        &self,
        store: &impl Store,
        subject: Subject,
        session: &str,
    ) -> Result<bool, Error> {
        let place = self.locate(store, subject)?;
        let ends = lifetime::for_unknown_token(&place.realm.settings, store.now());
        let name = place.name(Kind::Session, session);
        let change = self.write_entry(store, &name, store.entry(name.as_bytes()), ends)?;
        Ok(conclude(
            store,
            change,
            About { session: Some(session), ..subject.about() },
            Action::EndSession,
        ))
    }

    /// OpenID Connect Back-Channel Logout 1.0, section 2.7. Returns `false` on a replay.
    pub fn logout(&self, store: &impl Store, argument: TokenArgument) -> Result<bool, Error> {
        let admitted = self.admit_logout(argument)?;
        let (token, now) = (&*admitted.token, store.now());
        token.claims.times.check(&token.realm.settings, now)?;
        let ends = token.entry_end(now)?;
        admitted.check_reach(store)?;
        if store.exists(&token.names.entry) {
            return Ok(false);
        }
        token.check_still_in_time(store)?;

        let action = match (&token.claims.session, &token.names.subject) {
            (None, Some(subject)) => {
                let bump = Bump::plan(store, subject)?;
                self.write_token_entry(store, &token.realm.name, &token.names.entry, ends)?;
                bump.write(store, None)?;
                Action::Bump
            }
            _ => {
                let session = token.session_name()?;
                self.write_token_entry(store, &token.realm.name, &token.names.entry, ends)?;
                self.write_session_entry(store, session, token, now)?;
                Action::EndSession
            }
        };
        admitted.about().announce(store, action);
        Ok(true)
    }

    fn write_token_entry(
        &self,
        store: &impl Store,
        realm: &str,
        name: &str,
        ends: Millis,
    ) -> Result<Change, Error> {
        let existing = store.entry(name.as_bytes());
        if existing.is_none() {
            self.make_room(store, realm)?;
        }
        self.write_entry(store, name, existing, ends)
    }

    pub(super) fn write_session_entry(
        &self,
        store: &impl Store,
        name: &str,
        token: &Prepared,
        now: Millis,
    ) -> Result<Change, Error> {
        let ends = lifetime::for_unknown_token(&token.realm.settings, now);
        self.write_entry(store, name, store.entry(name.as_bytes()), ends)
    }

    /// Never shortens an entry, and leaves a value that other code wrote as it is.
    pub(super) fn write_entry(
        &self,
        store: &impl Store,
        name: &str,
        existing: Option<Entry>,
        ends: Millis,
    ) -> Result<Change, Error> {
        match existing {
            None => {
                store.set(name, Entry::REVOKED, Some(ends))?;
                self.stats.count(Counter::Revocations);
                Ok(Change::Created)
            }
            Some(entry) if entry.consumed_at.is_some() => {
                store.set(name, Entry::REVOKED, entry.ends.map(|old| old.max(ends)))?;
                Ok(Change::Strengthened)
            }
            Some(entry) if entry.lasts_until(ends) => Ok(Change::Nothing),
            Some(_) => lengthen(store, name, Entry::REVOKED, ends).map(|()| Change::Strengthened),
        }
    }
}

/// The entry may have expired since it was read. Then it is written anew, with `value`.
pub(super) fn lengthen(
    store: &impl Store,
    name: &str,
    value: &str,
    ends: Millis,
) -> Result<(), Error> {
    store.expire_at(name, ends)?;
    if store.exists(name) { Ok(()) } else { store.set(name, value, Some(ends)) }
}

fn conclude(store: &impl Store, change: Change, about: About, action: Action) -> bool {
    if change != Change::Nothing {
        about.announce(store, action);
    }
    change == Change::Created
}

impl Prepared {
    /// When the token's entry would end, if it may have one.
    pub fn entry_end(&self, now: Millis) -> Result<Millis, Error> {
        let settings = &self.realm.settings;
        if settings.require_id && !self.claims.has_own_id {
            let claim = quoted(&settings.id_claim.0);
            return Err(Error::NoId(format!(
                "the token lacks the id-claim {claim}, and require-id is yes"
            )));
        }
        lifetime::for_token(&self.claims.times, settings, now)
    }

    fn session_name(&self) -> Result<&str, Error> {
        let settings = &self.realm.settings;
        self.names.session.as_deref().ok_or_else(|| {
            Error::Misuse(match self.claims.session {
                None => format!(
                    "the token lacks the session-claim {}",
                    quoted(&settings.session_claim.0)
                ),
                Some(_) => format!(
                    "in a cluster, a token without the subject-claim {} cannot end a session",
                    quoted(&settings.subject_claim.0)
                ),
            })
        })
    }
}
