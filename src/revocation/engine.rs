//! The state that all commands share. Its operations are in the neighbouring files.

use std::cell::{Ref, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use super::admission::Prepared;
use super::check::Warnings;
use super::names::Naming;
use super::slot::Home;
use super::stats::Stats;
use super::{Error, ServerSettings, Store, Tracker};
use crate::base::text::quoted;
use crate::token::{Cache, Realm, Realms};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Topology {
    Standalone,
    Cluster,
}

/// Takes what is too large to free between two commands.
pub type Discard = Rc<dyn Fn(Box<dyn Send>)>;

pub struct Engine {
    pub stats: Stats,
    pub tracker: Tracker,
    pub(super) naming: Rc<Naming>,
    pub(super) cache: RefCell<Cache<Arc<Prepared>>>,
    pub(super) warnings: Warnings,
    /// The realms that were shown a `kid` which they do not know.
    pub(super) key_requests: RefCell<BTreeSet<String>>,
    settings: RefCell<ServerSettings>,
    realms: RefCell<Realms>,
    discard: Discard,
}

impl Engine {
    pub fn new(
        settings: ServerSettings,
        realms: Realms,
        topology: Topology,
        discard: Discard,
    ) -> Self {
        let naming = Rc::new(Naming::new(settings.token_prefix.clone(), topology));
        Self {
            stats: Stats::default(),
            tracker: Tracker::new(naming.clone(), &settings, topology, discard.clone()),
            naming,
            cache: Cache::new(settings.cache_size.0).into(),
            warnings: Warnings::default(),
            key_requests: RefCell::default(),
            settings: settings.into(),
            realms: realms.into(),
            discard,
        }
    }

    /// No cached token outlives this.
    pub fn configure(&self, settings: ServerSettings, realms: Realms) {
        (self.discard)(Box::new(self.cache.replace(Cache::new(settings.cache_size.0))));
        self.tracker.configure(&settings);
        self.settings.replace(settings);
        self.realms.replace(realms);
    }

    pub fn settings(&self) -> Ref<'_, ServerSettings> {
        self.settings.borrow()
    }

    pub fn realms(&self) -> Ref<'_, Realms> {
        self.realms.borrow()
    }

    pub fn cache_bytes(&self) -> u64 {
        self.cache.borrow().bytes()
    }

    pub fn take_key_requests(&self) -> BTreeSet<String> {
        self.key_requests.take()
    }

    pub(super) fn realm(&self, name: &str) -> Result<Arc<Realm>, Error> {
        let unknown =
            || Error::Misuse(format!("there is no realm {} in realms-file", quoted(name)));
        self.realms().named(name).cloned().ok_or_else(unknown)
    }

    /// Whether a missing key really means "not revoked".
    pub fn check_nothing_is_evicted(&self, store: &impl Store) -> Result<(), Error> {
        match store.evicting_policy() {
            Some(policy) if !self.settings().allow_eviction => Err(Error::Unavailable(format!(
                "maxmemory-policy {policy} can delete revocations: set it to noeviction, or accept that with jwt.allow-eviction yes"
            ))),
            _ => Ok(()),
        }
    }
}

/// Whether this node sees all keys of `home`. Comes just before the lookups.
pub(super) fn check_reach(store: &impl Store, home: Option<&Home>) -> Result<(), Error> {
    match home {
        // A replica does not know that a slot is moving, and reports a moved key as absent.
        Some(_) if store.is_replica() => Err(Error::Unavailable(
            "a cluster replica cannot know that it has all revocations: ask the primary".into(),
        )),
        Some(home) if !store.holds_whole_slot(&home.tag) => Err(Error::TryAgain),
        _ => Ok(()),
    }
}
