//! Reaching a token's or a subject's keys, and making sure that a missing key means "not revoked".

use std::sync::Arc;

use super::admission::Admitted;
use super::server::{Node, Server};
use super::state::Engine;
use super::stats::Counter;
use crate::memo::Plan;
use crate::revocation::{
    Change, Draft, Error, Scope, Slot, Stored, TURNS_PER_MILLI, Topology, Unavailable,
};
use crate::token::{Claims, Realm};

#[derive(Clone, Copy, Debug)]
pub struct Subject<'a> {
    pub realm: &'a str,
    pub name: &'a str,
}

/// The subject's realm and slot, once it is certain that this node has its keys.
pub(super) fn locate(
    engine: &Engine,
    node: &impl Node,
    subject: Subject,
) -> Result<(Arc<Realm>, Option<Slot>), Error> {
    let (realm, slot) =
        (engine.admission.realm(subject.realm)?, engine.naming.slot_of(subject.name));
    slot.iter().try_for_each(|slot| check_slot(node, slot))?;
    Ok((realm, slot))
}

/// Nobody's tokens are judged in a default realm that has no keys beside others.
pub(super) fn check_in_use(engine: &Engine, realm: &Realm) -> Result<(), Error> {
    if engine.realms().is_unused(realm) { Err(Error::UnusedRealm) } else { Ok(()) }
}

pub(super) fn draft<'a, S: Server>(
    engine: &'a Engine,
    server: &'a S,
    realm: &'a Realm,
    slot: Option<&'a Slot>,
) -> Draft<'a, S> {
    let (scope, now) = (Scope { naming: &engine.naming, realm: &realm.name, slot }, server.now());
    let turn = (now * TURNS_PER_MILLI).max(engine.last_turn.get() + 1);
    engine.last_turn.set(turn);
    let loss = engine.standing(server, scope).loss;
    Draft {
        loss,
        keyspace: server,
        scope,
        settings: &realm.settings,
        now,
        lead: engine.habits.lead_for_ending(realm, now),
        turn,
        change: Change::default(),
    }
}

/// Whether the command came to the token's slot, and this node has all of it.
pub(super) fn check_reach(
    node: &impl Node,
    slot: Option<&Slot>,
    tag: Option<&[u8]>,
) -> Result<(), Error> {
    let Some(slot) = slot else { return Ok(()) };
    slot.check_route(tag)?;
    check_slot(node, slot)
}

pub(super) fn check_slot(node: &impl Node, slot: &Slot) -> Result<(), Error> {
    // A replica does not know that a slot is moving, and reports a moved key as absent.
    if node.is_replica() {
        return Err(Unavailable::ClusterReplica.into());
    }
    if node.holds_whole_slot(slot) { Ok(()) } else { Err(Error::SlotIsMoving) }
}

/// The evicting policy, unless the operator has accepted it.
pub(super) fn harmful_policy(engine: &Engine, node: &impl Node) -> Option<String> {
    node.evicting_policy().filter(|_| !engine.settings().allow_eviction)
}

/// Whether this node has all revocations, as far as it can know.
pub(super) fn check_complete(engine: &Engine, node: &impl Node) -> Result<(), Error> {
    if let Some(policy) = harmful_policy(engine, node) {
        return Err(Unavailable::Evicting { policy }.into());
    }
    check_up_to_date(engine, node)
}

/// The same, apart from eviction.
pub(super) fn check_up_to_date(engine: &Engine, node: &impl Node) -> Result<(), Error> {
    match engine.naming.topology() {
        Topology::Standalone if node.is_cut_off() => Err(Unavailable::LinkDown.into()),
        Topology::Standalone => Ok(()),
        Topology::Cluster if node.is_replica() => Err(Unavailable::ClusterReplica.into()),
        Topology::Cluster => match engine.untagged_keys() {
            0 => Ok(()),
            count => Err(Unavailable::UntaggedKeys { count }.into()),
        },
    }
}

/// Whether an absent key of this token means that nothing was revoked. No verdict remembers this.
pub(super) fn check_absence_counts(
    engine: &Engine,
    node: &impl Node,
    slot: Option<&Slot>,
    tag: Option<&[u8]>,
) -> Result<(), Error> {
    check_reach(node, slot, tag)?;
    check_complete(engine, node)
}

/// Reads all of a token's keys, whatever the memo says.
pub(super) fn read_all(
    engine: &Engine,
    server: &impl Server,
    scope: Scope,
    claims: &Claims,
    tag: Option<&[u8]>,
) -> Result<Stored, Error> {
    check_absence_counts(engine, server, scope.slot, tag)?;
    Stored::read(server, scope, claims, engine.standing(server, scope), |_| true)
}

/// Reads only the keys that the filter cannot rule out.
pub(super) fn read_likely(
    engine: &Engine,
    server: &impl Server,
    Admitted { token, tag, .. }: &Admitted,
) -> Result<(Stored, Plan), Error> {
    let scope = token.scope(&engine.naming);
    check_absence_counts(engine, server, scope.slot, *tag)?;
    let standing = engine.standing(server, scope);
    let names = scope.keys_of(&token.claims).map(|(kind, id)| scope.key_name(kind, id));
    let plan = engine.memo.plan(names);
    let stored =
        Stored::read(server, scope, &token.claims, standing, |kind| plan.kinds.contains(kind))?;
    engine.stats.add(Counter::Lookups, plan.kinds.count());
    if plan.is_from_filter {
        engine.stats.add(Counter::FalsePositives, plan.kinds.count() - stored.found.count());
    }
    Ok((stored, plan))
}
