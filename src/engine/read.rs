//! The answers of the commands that only read.

use super::admission::Admitted;
use super::lookup::{self, Subject};
use super::server::{Node, Server};
use super::state::Engine;
use crate::base::time::Millis;
use crate::memo::{Occasion, Recalled};
use crate::revocation::session::{self, Listed};
use crate::revocation::subject::Record;
use crate::revocation::verdict::{self, Judged, StopAtFirst};
use crate::revocation::{Error, Kind, Scope, Unavailable, audit};
use crate::token::{Demand, Realm, RealmChoice, Use};

pub(super) fn judged<'a>(admitted: &'a Admitted, now: Millis) -> Judged<'a> {
    Judged { claims: &admitted.token.claims, settings: &admitted.token.realm.settings, now }
}

/// An entry ends with its token. If that moment came during the lookups, they missed it.
pub(super) fn check_still_in_time(node: &impl Node, token: Judged) -> Result<(), Error> {
    Ok(token.claims.times.check(token.settings, node.now())?)
}

/// `Ok` means valid.
pub fn check(
    engine: &Engine,
    server: &impl Server,
    admitted: &Admitted,
    demands: &[Demand],
) -> Result<(), Error> {
    let (Admitted { token: cached, tag, .. }, memo) = (admitted, &engine.memo);
    let occasion = memo.occasion(server.db(), server.now(), demands);
    let recalled = memo.recall(&cached.remembered, occasion);
    if recalled == Recalled::Valid {
        return lookup::check_absence_counts(engine, server, cached.slot.as_ref(), *tag);
    }
    let token = judged(admitted, occasion.now);
    verdict::walk_own(&mut StopAtFirst, token, Use::Access, demands)?;
    engine.habits.saw_clock(&cached.realm, token.claims, token.now);
    match recalled {
        Recalled::Nothing => check_revocations(engine, server, admitted, occasion)?,
        _ => lookup::check_absence_counts(engine, server, cached.slot.as_ref(), *tag)?,
    }
    verdict::walk_rights(&mut StopAtFirst, token, demands)?;
    cached.remembered.note_demands_met(occasion);
    engine.advice.accepted(server, &cached.realm, token.claims, token.now);
    Ok(())
}

fn check_revocations(
    engine: &Engine,
    server: &impl Server,
    admitted: &Admitted,
    occasion: Occasion,
) -> Result<(), Error> {
    let token = judged(admitted, occasion.now);
    let (stored, plan) = lookup::read_likely(engine, server, admitted)?;
    if plan.kinds.count() > 0 {
        check_still_in_time(server, token)?;
    }
    verdict::walk_revocations(&mut StopAtFirst, token, &stored)?;
    // A replica hides an entry that has expired by its own clock. Its primary may yet SET it anew.
    let may_hide_entry = plan.kinds.has_entry() && server.is_replica();
    if let Some(until) = stored.holds_until().filter(|_| !may_hide_entry) {
        let until = until.min(verdict::honoured_until(token, &stored).unwrap_or(until));
        admitted.token.remembered.note_in_force(&plan, occasion, until);
    }
    Ok(())
}

pub fn is_revoked(
    engine: &Engine,
    server: &impl Server,
    admitted: &Admitted,
) -> Result<bool, Error> {
    let (stored, _) = lookup::read_likely(engine, server, admitted)?;
    let token @ Judged { claims, settings, now } = judged(admitted, server.now());
    // A token that has outlived the longest entry may have been revoked, and nobody could tell.
    let has_outlived = claims.times.check_expiry(settings, now).is_ok()
        && claims.times.check_lifetime(settings, now).is_err();
    Ok(has_outlived || verdict::walk_revocations(&mut StopAtFirst, token, &stored).is_err())
}

pub fn version(engine: &Engine, server: &impl Server, subject: Subject) -> Result<i64, Error> {
    Ok(record(engine, server, subject)?.version)
}

pub fn is_banned(engine: &Engine, server: &impl Server, subject: Subject) -> Result<bool, Error> {
    Ok(record(engine, server, subject)?.is_banned(server.now()))
}

/// The live ones, latest activity first.
pub fn sessions(
    engine: &Engine,
    server: &impl Server,
    subject: Subject,
) -> Result<Vec<Listed>, Error> {
    let (realm, slot) = lookup::locate(engine, server, subject)?;
    lookup::check_complete(engine, server)?;
    session::live_sessions(&lookup::draft(engine, server, &realm, slot.as_ref()), subject.name)
}

/// Newest first.
pub fn history(
    engine: &Engine,
    server: &impl Server,
    subject: Subject,
    count: usize,
) -> Result<Vec<String>, Error> {
    let (realm, slot) = lookup::locate(engine, server, subject)?;
    let scope = Scope { naming: &engine.naming, realm: &realm.name, slot: slot.as_ref() };
    let retention = engine.settings().retention(server.now());
    audit::history(server, &scope.name(Kind::History, subject.name), count, retention)
}

fn record(engine: &Engine, server: &impl Server, subject: Subject) -> Result<Record, Error> {
    let (realm, slot) = lookup::locate(engine, server, subject)?;
    lookup::check_up_to_date(engine, server)?;
    // A volatile policy leaves a record alone, unless JWT.FORGET has let it expire anyway.
    if let Some(policy) = lookup::harmful_policy(engine, server)
        && !policy.starts_with("volatile-")
    {
        return Err(Unavailable::Evicting { policy }.into());
    }
    let scope = Scope { naming: &engine.naming, realm: &realm.name, slot: slot.as_ref() };
    Ok(Record::read(server, &scope.name(Kind::Subject, subject.name))?.unwrap_or_default())
}

/// Whether this node can decide on the tokens of one realm. Without a choice that means all realms
/// in use, and for `REALM *` any that it can pick.
pub fn health(engine: &Engine, node: &impl Node, realm: RealmChoice) -> Result<(), Error> {
    let realms = engine.realms();
    let all = || realms.in_use().try_for_each(|realm| realm.check_ready());
    let can_serve =
        |realm: &Realm| !realm.settings.issuers().is_empty() && realm.check_ready().is_ok();
    let mut has_keys = match realm {
        RealmChoice::Named(name) => engine.admission.realm(name)?.check_ready(),
        RealmChoice::ByIssuer if realms.iter().any(|realm| can_serve(realm)) => Ok(()),
        RealmChoice::ByIssuer | RealmChoice::Default => all(),
    };
    if let Err(why) = &mut has_keys {
        super::admission::mention_fetch_error(node, why);
    }
    lookup::check_complete(engine, node)?;
    Ok(has_keys.map_err(Unavailable::NoKeys)?)
}

/// Why every check would fail under this server's configuration, if it would.
pub fn misconfiguration(engine: &Engine, node: &impl Node) -> Option<Unavailable> {
    lookup::harmful_policy(engine, node).map(|policy| Unavailable::Evicting { policy })
}
