//! The commands that are for no one subject. In a cluster, each slot gets its own.

use std::sync::Arc;

use super::apply::Origin;
use super::lookup;
use super::server::Server;
use super::state::Engine;
use super::write::Writer;
use crate::base::time::Millis;
use crate::revocation::cutoff::{self, Block, Target};
use crate::revocation::ledger::ALL_REALMS;
use crate::revocation::{Draft, Error, Kind, NoEffect, Scope, Slot, Topology};
use crate::token::{DEFAULT_REALM, Realm, RealmChoice};

/// Where such a command goes.
#[derive(Clone, Copy, Debug)]
pub struct Sweep<'a> {
    /// `*` on a single server, and a hash tag in a cluster.
    pub route: &'a str,
    /// Here `REALM *` is all realms.
    pub realm: RealmChoice<'a>,
    /// Whether it may name a claim or a key that this node has not seen.
    pub is_forced: bool,
}

/// A block in force.
pub struct Listed {
    pub realm: String,
    pub block: Block,
    /// That of the blocked key, while it is loaded.
    pub kid: Option<String>,
}

/// One hash of cutoffs, in the making.
struct Cutoffs<'a, S> {
    draft: Draft<'a, S>,
    kind: Kind,
    /// Whose tokens it speaks for.
    realms: Vec<Arc<Realm>>,
}

impl<S: Server> Writer<'_, S> {
    /// Returns the cutoff in force.
    pub fn revoke_all(
        &self,
        sweep: Sweep,
        target: &Target,
        before: Option<i64>,
    ) -> Result<i64, Error> {
        self.on_cutoffs(sweep, |cutoffs| {
            self.check_reaches_tokens(sweep, cutoffs, target)?;
            let tolerances = cutoffs.realms.iter().map(|realm| realm.settings.clock_tolerance());
            let tolerance = tolerances.max().unwrap_or_default();
            cutoff::revoke_all(&mut cutoffs.draft, cutoffs.kind, target, before, tolerance)
        })
    }

    /// Returns whether no such block was in force.
    pub fn block(
        &self,
        sweep: Sweep,
        target: &Target,
        duration: Option<Millis>,
    ) -> Result<bool, Error> {
        self.on_cutoffs(sweep, |cutoffs| {
            self.check_reaches_tokens(sweep, cutoffs, target)?;
            let mut targets = keys_named(&cutoffs.realms, target);
            targets.extend(targets.is_empty().then(|| target.clone()));
            targets.iter().try_fold(false, |is_new, target| {
                Ok(cutoff::block(&mut cutoffs.draft, cutoffs.kind, target, duration)? || is_new)
            })
        })
    }

    /// Returns whether a block was in force.
    pub fn unblock(&self, sweep: Sweep, target: &Target) -> Result<bool, Error> {
        self.on_cutoffs(sweep, |cutoffs| {
            // The block may be older than the key, and so be stored under the name as it was sent.
            let mut targets = keys_named(&cutoffs.realms, target);
            targets.extend((!targets.contains(target)).then(|| target.clone()));
            targets.iter().try_fold(false, |was_there, target| {
                Ok(cutoff::unblock(&mut cutoffs.draft, cutoffs.kind, target)? || was_there)
            })
        })
    }

    /// Without a realm's name it is for all realms. Returns whether there was a loss.
    pub fn adopt(&self, sweep: Sweep) -> Result<bool, Error> {
        let slot = slot_of(self.engine, self.server, sweep)?;
        let realm = match sweep.realm {
            RealmChoice::Named(name) => self.engine.admission.realm(name).map(|_| name)?,
            RealmChoice::Default | RealmChoice::ByIssuer => ALL_REALMS,
        };
        let origin = Origin { realm, slot: slot.as_ref(), note: self.note, now: self.server.now() };
        self.engine.adopt(self.server, origin)
    }

    fn on_cutoffs<T>(
        &self,
        sweep: Sweep,
        plan: impl FnOnce(&mut Cutoffs<S>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (engine, slot) = (self.engine, slot_of(self.engine, self.server, sweep)?);
        let (named, realms) = realms_of(engine, sweep)?;
        let (kind, name) = match sweep.realm {
            RealmChoice::ByIssuer => (Kind::SharedCutoffs, ALL_REALMS),
            _ => lookup::check_in_use(engine, &named).map(|()| (Kind::Cutoffs, &*named.name))?,
        };
        let mut draft = lookup::draft(engine, self.server, &named, slot.as_ref());
        let leads = realms.iter().map(|realm| engine.habits.lead_for_ending(realm, draft.now));
        draft.lead = leads.max().unwrap_or(0);
        let mut cutoffs = Cutoffs { draft, kind, realms };
        let reply = plan(&mut cutoffs)?;
        for event in &mut cutoffs.draft.change.events {
            event.kid = event.key.as_deref().and_then(|key| kid_of(&cutoffs.realms, key));
        }
        self.apply(name, cutoffs.draft).map(|()| reply)
    }

    fn check_reaches_tokens(
        &self,
        sweep: Sweep,
        Cutoffs { draft, kind, realms }: &Cutoffs<S>,
        target: &Target,
    ) -> Result<(), Error> {
        let has_claim = |name| {
            realms.iter().filter_map(|realm| self.engine.habits.has_claim(realm, name)).max()
        };
        let why = match target {
            _ if sweep.is_forced => return Ok(()),
            Target::Claim { name, .. } if has_claim(name) == Some(false) => {
                NoEffect::Claim(name.to_string())
            }
            Target::Key(name) if keys_named(realms, target).is_empty() => {
                NoEffect::Key(name.to_string())
            }
            _ => return Ok(()),
        };
        if cutoff::is_known(draft, *kind, target)? { Ok(()) } else { Err(why.into()) }
    }
}

/// The blocks on all realms come first.
pub fn blocks(engine: &Engine, server: &impl Server, sweep: Sweep) -> Result<Vec<Listed>, Error> {
    let (slot, (_, realms)) = (slot_of(engine, server, sweep)?, realms_of(engine, sweep)?);
    lookup::check_up_to_date(engine, server)?;
    let own = realms.iter().map(|realm| (Kind::Cutoffs, &*realm.name, std::slice::from_ref(realm)));
    let mut listed = Vec::new();
    for (kind, realm, realms) in
        [(Kind::SharedCutoffs, ALL_REALMS, &*realms)].into_iter().chain(own)
    {
        let name = Scope { naming: &engine.naming, realm, slot: slot.as_ref() }.name(kind, "");
        for block in cutoff::blocks(server, &name, server.now())? {
            let kid = if let Target::Key(key) = &block.target { kid_of(realms, key) } else { None };
            listed.push(Listed { realm: realm.into(), block, kid });
        }
    }
    Ok(listed)
}

fn slot_of(engine: &Engine, server: &impl Server, sweep: Sweep) -> Result<Option<Slot>, Error> {
    let is_cluster = engine.naming.topology() == Topology::Cluster;
    let tag = sweep.route.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
    let is_tag = tag.is_some_and(|tag| !tag.is_empty() && !tag.contains('}'));
    let is_right = if is_cluster { is_tag } else { sweep.route == "*" };
    if !is_right {
        return Err(Error::WrongSweepRoute { is_cluster });
    }
    let slot = engine.naming.slot_of(sweep.route);
    slot.iter().try_for_each(|slot| lookup::check_slot(server, slot))?;
    Ok(slot)
}

/// The realm that it names, or else the default one, and all that it is for.
fn realms_of(engine: &Engine, sweep: Sweep) -> Result<(Arc<Realm>, Vec<Arc<Realm>>), Error> {
    let name = if let RealmChoice::Named(name) = sweep.realm { name } else { DEFAULT_REALM };
    let named = engine.admission.realm(name)?;
    let all = match sweep.realm {
        RealmChoice::ByIssuer => engine.realms().iter().cloned().collect(),
        _ => vec![named.clone()],
    };
    Ok((named, all))
}

/// The keys with this `kid` or thumbprint, each as a block on it is stored.
fn keys_named<'a>(realms: &[Arc<Realm>], target: &Target) -> Vec<Target<'a>> {
    let Target::Key(wanted) = target else { return Vec::new() };
    let labels = realms.iter().flat_map(|realm| realm.keys()).map(|key| &key.label);
    let named = labels.filter(|label| label.names().any(|name| name == wanted));
    let stored = named.filter_map(|label| label.names().next());
    let mut keys: Vec<_> = stored.map(|name| Target::Key(name.to_owned().into())).collect();
    keys.sort();
    keys.dedup();
    keys
}

fn kid_of(realms: &[Arc<Realm>], name: &str) -> Option<String> {
    let mut labels = realms.iter().flat_map(|realm| realm.keys()).map(|key| &key.label);
    labels.find(|label| label.names().any(|own| own == name))?.kid.clone()
}
