//! The commands that write on a token or a subject. Each finds its keys, has the rules draft a change, and applies it.

use super::admission::Admitted;
use super::apply::{self, Note, Origin};
use super::habits::Way;
use super::lookup::{self, Subject};
use super::read::{check_still_in_time, judged};
use super::room;
use super::server::Server;
use super::state::Engine;
use crate::base::time::Millis;
use crate::revocation::session::{self, LoginReply, Start};
use crate::revocation::token::Along;
use crate::revocation::token::consume::{self, Consumption};
use crate::revocation::verdict::{self, StopAtFirst};
use crate::revocation::{Draft, Ended, Error, Slot, cutoff, subject, token};
use crate::token::{Demand, Realm, Use};

/// One command's way to the keyspace.
pub struct Writer<'a, S> {
    pub engine: &'a Engine,
    pub server: &'a S,
    pub note: Note<'a>,
}

impl<S: Server> Writer<'_, S> {
    pub fn revoke(&self, admitted: &Admitted, along: Along) -> Result<bool, Error> {
        self.on_token(admitted, &[], |draft| token::revoke(draft, &admitted.token.claims, along))
    }

    pub fn revoke_id(&self, who: Subject, id: &str, exp: Option<Millis>) -> Result<bool, Error> {
        self.in_slot_of(who, &[Way::Id(id)], |draft| token::revoke_id(draft, who.name, id, exp))
    }

    pub fn end_session(
        &self,
        who: Subject,
        session: &str,
        only_if_owned: bool,
    ) -> Result<bool, Error> {
        self.in_slot_of(who, &[Way::Session], |draft| {
            Ok(session::end_session(draft, who.name, session, only_if_owned))
        })
    }

    pub fn logout(&self, admitted: &Admitted) -> Result<bool, Error> {
        let claims = &admitted.token.claims;
        let by_session = claims.session.as_ref().map(|_| Way::Session);
        let ways = Vec::from_iter(
            claims.subject.as_deref().map(Way::Subject).into_iter().chain(by_session),
        );
        self.on_token(admitted, &ways, |draft| {
            let is_new = session::logout(draft, claims)?;
            check_still_in_time(self.server, judged(admitted, draft.now))?;
            Ok(is_new)
        })
    }

    /// `Ok` means valid.
    pub fn consume(
        &self,
        admitted: &Admitted,
        demands: &[Demand],
        how: Consumption,
    ) -> Result<(), Error> {
        let (&Self { engine, server, .. }, prepared) = (self, &*admitted.token);
        let (token, scope) = (judged(admitted, server.now()), prepared.scope(&engine.naming));
        verdict::walk_own(&mut StopAtFirst, token, Use::Spending, demands)?;
        engine.habits.saw_clock(&prepared.realm, token.claims, token.now);
        let mut stored = lookup::read_all(engine, server, scope, token.claims, admitted.tag)?;
        check_still_in_time(server, token)?;
        let past = consume::take_past(&mut stored);
        verdict::walk_revocations(&mut StopAtFirst, token, &stored)?;
        let reuse = self.change(&prepared.realm, scope.slot, &[], |draft| {
            let reuse = consume::spend(draft, token.claims, past, how)?;
            if reuse.is_none() {
                // A refusal drops the draft, so a forbidden token is not spent.
                verdict::walk_rights(&mut StopAtFirst, token, demands)?;
            }
            Ok(reuse)
        })?;
        if let Some((reuse, effect)) = reuse {
            engine.advice.reused(server, &prepared.realm, effect);
            return Err(Ended::Reused { reuse, effect }.into());
        }
        engine.advice.accepted(server, &prepared.realm, token.claims, token.now);
        Ok(())
    }

    pub fn bump(&self, who: Subject) -> Result<i64, Error> {
        self.on_subject(who, |draft| subject::bump(draft, who.name))
    }

    pub fn ban(&self, who: Subject, duration: Option<Millis>) -> Result<i64, Error> {
        self.on_subject(who, |draft| subject::ban(draft, who.name, duration))
    }

    pub fn unban(&self, who: Subject) -> Result<bool, Error> {
        self.in_slot_of(who, &[], |draft| subject::unban(draft, who.name))
    }

    pub fn raise_version(&self, who: Subject, version: i64) -> Result<i64, Error> {
        self.on_subject(who, |draft| subject::raise_version(draft, who.name, version))
    }

    pub fn forget(&self, who: Subject) -> Result<bool, Error> {
        self.on_subject(who, |draft| subject::forget(draft, who.name))
    }

    pub fn start_session(
        &self,
        who: Subject,
        session: &str,
        options: Start,
    ) -> Result<LoginReply, Error> {
        self.in_slot_of(who, &[], |draft| {
            lookup::check_complete(self.engine, self.server)?;
            session::start(draft, who.name, session, options)
        })
    }

    pub fn end_others(&self, who: Subject, spared: &str) -> Result<i64, Error> {
        self.on_subject(who, |draft| session::end_others(draft, who.name, spared))
    }

    fn on_token<T>(
        &self,
        admitted: &Admitted,
        ways: &[Way],
        plan: impl FnOnce(&mut Draft<S>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let token = &*admitted.token;
        lookup::check_reach(self.server, token.slot.as_ref(), admitted.tag)?;
        self.change(&token.realm, token.slot.as_ref(), ways, |draft| {
            cutoff::check_key(draft, &token.claims)?;
            plan(draft)
        })
    }

    fn on_subject<T>(
        &self,
        who: Subject,
        plan: impl FnOnce(&mut Draft<S>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.in_slot_of(who, &[Way::Subject(who.name)], plan)
    }

    fn in_slot_of<T>(
        &self,
        who: Subject,
        ways: &[Way],
        plan: impl FnOnce(&mut Draft<S>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (realm, slot) = lookup::locate(self.engine, self.server, who)?;
        lookup::check_in_use(self.engine, &realm)?;
        self.change(&realm, slot.as_ref(), ways, plan)
    }

    /// A write whose `ways` lead to no token is applied too: the next token may have the claim.
    fn change<T>(
        &self,
        realm: &Realm,
        slot: Option<&Slot>,
        ways: &[Way],
        plan: impl FnOnce(&mut Draft<S>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut draft = lookup::draft(self.engine, self.server, realm, slot);
        let reply = plan(&mut draft)?;
        let has_ended_something = draft.change.ends_listed_session;
        self.apply(&realm.name, draft)?;
        if !has_ended_something {
            self.engine.habits.check_ways(realm, ways)?;
        }
        Ok(reply)
    }

    pub(super) fn apply(&self, realm: &str, draft: Draft<S>) -> Result<(), Error> {
        let origin = Origin { realm, slot: draft.scope.slot, note: self.note, now: draft.now };
        if draft.change.adds_token_entry {
            room::make_room(self.engine, self.server, origin)?;
        }
        apply::apply(self.engine, self.server, origin, &draft.change)
    }
}
