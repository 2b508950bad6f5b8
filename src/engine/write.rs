//! The commands that write. Each finds its keys, has the rules draft a change, and applies it.

use super::admission::Admitted;
use super::apply::{self, Note, Origin};
use super::lookup::{self, Subject};
use super::read::{check_still_in_time, judged};
use super::room;
use super::server::Server;
use super::state::Engine;
use crate::base::time::Millis;
use crate::revocation::cutoff::{self, Reach};
use crate::revocation::ledger::ALL_REALMS;
use crate::revocation::session::{self, LoginReply, Start};
use crate::revocation::token::consume::{self, Consumption};
use crate::revocation::verdict::{self, StopAtFirst};
use crate::revocation::{Draft, Ended, Error, Kind, Slot, Topology, subject, token};
use crate::token::{DEFAULT_REALM, Demand, Realm, RealmChoice};

/// One command's way to the keyspace.
pub struct Writer<'a, S> {
    pub engine: &'a Engine,
    pub server: &'a S,
    pub note: Note<'a>,
}

impl<S: Server> Writer<'_, S> {
    pub fn revoke(&self, admitted: &Admitted, with_session: bool) -> Result<bool, Error> {
        self.on_token(admitted, |draft| token::revoke(draft, &admitted.token.claims, with_session))
    }

    pub fn revoke_id(&self, who: Subject, id: &str, exp: Option<Millis>) -> Result<bool, Error> {
        let realm = self.engine.admission.realm(who.realm)?;
        self.on_subject(who, |draft| {
            self.engine.advice.revoked_id(self.server, &realm, id);
            token::revoke_id(draft, who.name, id, exp)
        })
    }

    pub fn end_session(
        &self,
        who: Subject,
        session: &str,
        only_if_owned: bool,
    ) -> Result<bool, Error> {
        let realm = self.engine.admission.realm(who.realm)?;
        self.on_subject(who, |draft| {
            self.engine.advice.ended_session(self.server, &realm);
            Ok(session::end_session(draft, who.name, session, only_if_owned))
        })
    }

    pub fn logout(&self, admitted: &Admitted) -> Result<bool, Error> {
        let (claims, realm) = (&admitted.token.claims, &admitted.token.realm);
        let is_new = self.on_token(admitted, |draft| {
            let is_new = session::logout(draft, claims)?;
            check_still_in_time(self.server, judged(admitted, draft.now))?;
            Ok(is_new)
        })?;
        if claims.subject.is_none() {
            self.engine.advice.logged_out_session(self.server, realm);
        }
        Ok(is_new)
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
        verdict::walk_own(&mut StopAtFirst, token, demands)?;
        let mut stored = lookup::read_all(engine, server, scope, token.claims, admitted.tag)?;
        check_still_in_time(server, token)?;
        let earlier_use = consume::take_earlier_use(&mut stored);
        verdict::walk_revocations(&mut StopAtFirst, token, &stored)?;
        let reuse = self.change(&prepared.realm, scope.slot, |draft| {
            let reuse = consume::spend(draft, token.claims, earlier_use, how)?;
            if reuse.is_none() {
                // A refusal drops the draft, so a forbidden token is not spent.
                verdict::walk_rights(&mut StopAtFirst, token, demands)?;
            }
            Ok(reuse)
        })?;
        if let Some((consumed_at, effect)) = reuse {
            engine.advice.reused(server, &prepared.realm, effect);
            return Err(Ended::Reused { consumed_at, effect }.into());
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
        self.on_subject(who, |draft| subject::unban(draft, who.name))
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
        self.on_subject(who, |draft| {
            lookup::check_complete(self.engine, self.server)?;
            session::start(draft, who.name, session, options)
        })
    }

    pub fn end_others(&self, who: Subject, spared: &str) -> Result<i64, Error> {
        self.on_subject(who, |draft| session::end_others(draft, who.name, spared))
    }

    /// `target` is `*` on a single server, and a hash tag in a cluster. Here `REALM *` is all realms.
    pub fn revoke_all(&self, target: &str, realm: RealmChoice, reach: Reach) -> Result<i64, Error> {
        let (engine, slot) = (self.engine, self.slot_of_target(target)?);
        let name = if let RealmChoice::Named(name) = realm { name } else { DEFAULT_REALM };
        let named = engine.admission.realm(name)?;
        let (kind, name, tolerance) = match realm {
            RealmChoice::ByIssuer => {
                (Kind::SharedCutoffs, ALL_REALMS, engine.realms().widest_clock_tolerance())
            }
            _ if name == DEFAULT_REALM && !named.has_source() => {
                return Err(Error::CutoffOnUnusedRealm);
            }
            _ => (Kind::Cutoffs, name, named.settings.clock_tolerance()),
        };
        let mut draft = lookup::draft(engine, self.server, &named, slot.as_ref());
        let in_force = cutoff::revoke_all(&mut draft, kind, reach, tolerance)?;
        self.apply(name, draft).map(|()| in_force)
    }

    /// Without a realm's name it is for all realms. Returns whether there was a loss.
    pub fn adopt(&self, target: &str, realm: RealmChoice) -> Result<bool, Error> {
        let slot = self.slot_of_target(target)?;
        let realm = match realm {
            RealmChoice::Named(name) => self.engine.admission.realm(name).map(|_| name)?,
            RealmChoice::Default | RealmChoice::ByIssuer => ALL_REALMS,
        };
        let origin = Origin { realm, slot: slot.as_ref(), note: self.note, now: self.server.now() };
        self.engine.adopt(self.server, origin)
    }

    fn slot_of_target(&self, target: &str) -> Result<Option<Slot>, Error> {
        let is_cluster = self.engine.naming.topology() == Topology::Cluster;
        let tag = target.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
        let is_tag = tag.is_some_and(|tag| !tag.is_empty() && !tag.contains('}'));
        let is_right = if is_cluster { is_tag } else { target == "*" };
        if !is_right {
            return Err(Error::WrongCutoffTarget { is_cluster });
        }
        let slot = self.engine.naming.slot_of(target);
        slot.iter().try_for_each(|slot| lookup::check_slot(self.server, slot))?;
        Ok(slot)
    }

    fn on_token<T>(
        &self,
        admitted: &Admitted,
        plan: impl FnOnce(&mut Draft<S>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let token = &*admitted.token;
        lookup::check_reach(self.server, token.slot.as_ref(), admitted.tag)?;
        self.change(&token.realm, token.slot.as_ref(), plan)
    }

    fn on_subject<T>(
        &self,
        who: Subject,
        plan: impl FnOnce(&mut Draft<S>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (realm, slot) = lookup::locate(self.engine, self.server, who)?;
        if self.engine.realms().is_unused(&realm) {
            self.engine.advice.wrote_to_unused(self.server, &realm);
        }
        self.change(&realm, slot.as_ref(), plan)
    }

    fn change<T>(
        &self,
        realm: &Realm,
        slot: Option<&Slot>,
        plan: impl FnOnce(&mut Draft<S>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut draft = lookup::draft(self.engine, self.server, realm, slot);
        let reply = plan(&mut draft)?;
        self.apply(&realm.name, draft).map(|()| reply)
    }

    fn apply(&self, realm: &str, draft: Draft<S>) -> Result<(), Error> {
        let origin = Origin { realm, slot: draft.scope.slot, note: self.note, now: draft.now };
        if draft.change.adds_token_entry {
            room::make_room(self.engine, self.server, origin)?;
        }
        apply::apply(self.engine, self.server, origin, &draft.change)
    }
}
