//! The answers of the commands that only read.

use super::admission::Admitted;
use super::lookup::{self, Subject};
use super::server::{Node, Server};
use super::state::Engine;
use crate::base::time::Millis;
use crate::revocation::trail;
use crate::revocation::verdict::{self, Judged, StopAtFirst};
use crate::revocation::writes::sessions::{self, Listed};
use crate::revocation::{Error, Kind, Record, Topology, Unavailable};
use crate::token::{Demand, Realm, RealmChoice};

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
    let token = judged(admitted, server.now());
    verdict::walk(&mut StopAtFirst, token, demands, || {
        let (state, read_an_entry) = lookup::read_hits(engine, server, admitted)?;
        if read_an_entry {
            check_still_in_time(server, token)?;
        }
        Ok(state)
    })?;
    engine.advice.accepted(server, &admitted.token.realm, token.claims, token.now);
    Ok(())
}

pub fn is_revoked(
    engine: &Engine,
    server: &impl Server,
    admitted: &Admitted,
) -> Result<bool, Error> {
    let (state, _) = lookup::read_hits(engine, server, admitted)?;
    let token @ Judged { claims, settings, now } = judged(admitted, server.now());
    // A token that has outlived the longest entry may have been revoked, and nobody could tell.
    let has_outlived = claims.times.check_expiry(settings, now).is_ok()
        && claims.times.check_lifetime(settings, now).is_err();
    Ok(has_outlived || verdict::walk_revocations(&mut StopAtFirst, token, &state).is_err())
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
    lookup::check_nothing_is_evicted(engine, server)?;
    sessions::live_sessions(&lookup::draft(engine, server, &realm, slot.as_ref()), subject.name)
}

/// Newest first.
pub fn history(
    engine: &Engine,
    server: &impl Server,
    subject: Subject,
    count: usize,
) -> Result<Vec<String>, Error> {
    let (realm, slot) = lookup::locate(engine, server, subject)?;
    let name = engine.naming.name(Kind::History, &realm.name, slot.as_ref(), subject.name);
    let retention = engine.settings().retention(server.now());
    trail::history(server, &name, count.min(trail::HISTORY_LENGTH), retention)
}

fn record(engine: &Engine, server: &impl Server, subject: Subject) -> Result<Record, Error> {
    let (realm, slot) = lookup::locate(engine, server, subject)?;
    // A volatile policy leaves a record alone, unless JWT.FORGET has let it expire anyway.
    if let Some(policy) = lookup::harmful_policy(engine, server)
        && !policy.starts_with("volatile-")
    {
        return Err(Unavailable::Evicting { policy }.into());
    }
    let name = engine.naming.name(Kind::Subject, &realm.name, slot.as_ref(), subject.name);
    Ok(Record::read(server, &name)?.unwrap_or_default())
}

/// Whether this node can decide on the tokens of one realm. Without a choice that means all realms
/// in use, and for `REALM *` any that it can pick.
pub fn health(engine: &Engine, node: &impl Node, realm: RealmChoice) -> Result<(), Error> {
    let realms = engine.realms();
    let all = || realms.in_use().try_for_each(|realm| realm.check_ready());
    let can_serve = |realm: &Realm| !realm.settings.issuer.is_empty() && realm.check_ready().is_ok();
    let mut has_keys = match realm {
        RealmChoice::Named(name) => engine.admission.realm(name)?.check_ready(),
        RealmChoice::ByIssuer if realms.iter().any(|realm| can_serve(realm)) => Ok(()),
        RealmChoice::ByIssuer | RealmChoice::Default => all(),
    };
    if let Err(why) = &mut has_keys {
        super::admission::mention_fetch_error(node, why);
    }
    check_keyspace(engine, node)?;
    Ok(has_keys.map_err(Unavailable::NoKeys)?)
}

/// Whether this node's keyspace can be trusted, in any realm.
pub fn check_keyspace(engine: &Engine, node: &impl Node) -> Result<(), Error> {
    lookup::check_nothing_is_evicted(engine, node)?;
    if engine.naming.topology() == Topology::Cluster && node.is_replica() {
        return Err(Unavailable::ClusterReplica.into());
    }
    match engine.index.untagged_keys() {
        0 => Ok(()),
        count => Err(Unavailable::UntaggedKeys { count }.into()),
    }
}
