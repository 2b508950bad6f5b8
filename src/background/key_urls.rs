//! All realms' key URLs. The owner polls, and never waits.
//!
//! Each fetch has a thread of its own, so that an issuer which does not answer holds up no other.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::fetch::Endpoint;
use super::key_source::{KeySource, KeysUpdate};
use super::saved_keys::SavedKeys;
use super::task::Task;
use super::tls::SystemRoots;
use crate::base::setting::Value;
use crate::token::{Fetch, Realms};

const MAX_FETCHES: usize = 256;
/// Failing issuers leave the other half to those that work.
const MAX_FETCHES_FOR_RETRY: usize = MAX_FETCHES / 2;

/// What one poll may spend on updates, and again on starting threads.
const SLICE: Duration = Duration::from_millis(2);

#[derive(Default)]
pub struct KeyUrls {
    by_realm: BTreeMap<String, KeySource>,
    system_roots: Arc<SystemRoots>,
}

pub struct UrlHealth<'a> {
    pub realm: &'a str,
    /// Of the keys in use.
    pub age: Option<Duration>,
    /// Since the last success.
    pub failures: u32,
    pub last_error: Option<&'a str>,
}

impl KeyUrls {
    /// An answer that is on its way from an endpoint which is no longer wanted is dropped.
    pub fn follow(&mut self, realms: &Realms, cache_dir: Option<&Path>) {
        let (mut old, mut abandoned) = (std::mem::take(&mut self.by_realm), Vec::new());
        for realm in realms.iter() {
            let Some(publisher) = realm.settings.publisher() else { continue };
            let saved = cache_dir.map(|folder| SavedKeys::new(folder, publisher.url.render()));
            let endpoint = Endpoint { publisher, roots: realm.url_roots.clone() };
            let mut source = match old.remove(&realm.name) {
                Some(known) if known.endpoint == endpoint && known.saved == saved => known,
                Some(known) if known.endpoint.publisher.url == endpoint.publisher.url => {
                    // A file that is no longer kept up would miss a withdrawal.
                    abandoned.extend(known.saved.filter(|old| Some(old) != saved.as_ref()));
                    let confirmed = known.confirmed.filter(|_| realm.fetched.is_some());
                    KeySource::new(endpoint, saved, confirmed)
                }
                _ => KeySource::new(endpoint, saved, None),
            };
            source.refresh = realm.settings.jwks_refresh.duration();
            self.by_realm.insert(realm.name.clone(), source);
        }
        if !abandoned.is_empty() {
            Task::start("jwt-files", move || abandoned.iter().for_each(|file| drop(file.delete())));
        }
    }

    /// Also reads the system's certificates again.
    pub fn request_all(&mut self) {
        self.system_roots = Arc::default();
        self.by_realm.values_mut().for_each(KeySource::request);
    }

    pub fn request_for_unknown_kid(&mut self, realm: &str, kid: &str) {
        self.by_realm
            .get_mut(realm)
            .into_iter()
            .for_each(|source| source.request_for_unknown_kid(kid));
    }

    pub fn fetch_for(&self, realm: &str, kid: &str) -> Option<Fetch> {
        self.by_realm.get(realm)?.fetch_for(kid)
    }

    /// How many fetches are due or running.
    pub fn fetching(&self) -> usize {
        self.by_realm.values().filter(|source| source.is_fetching()).count()
    }

    pub fn last_error(&self, realm: &str) -> Option<&str> {
        self.by_realm.get(realm)?.last_error.as_deref()
    }

    /// Hands over what has changed, by realm, and starts the fetches that are due. Returns whether
    /// it ran out of time, and should be called again soon.
    pub fn poll(&mut self, mut update: impl FnMut(&str, KeysUpdate)) -> bool {
        let (began, mut running) = (Instant::now(), 0);
        let mut is_behind = false;
        for (realm, source) in &mut self.by_realm {
            if !is_behind && let Some(changed) = source.collect() {
                update(realm, changed);
                is_behind = began.elapsed() >= SLICE;
            }
            running += usize::from(source.is_running());
        }
        let now = Instant::now();
        let is_ready = |source: &&mut KeySource| !source.is_running() && source.is_due(now);
        let mut due: Vec<_> = self.by_realm.values_mut().filter(is_ready).collect();
        due.sort_by_key(|source| source.failures);
        for source in due {
            if running >= if source.failures == 0 { MAX_FETCHES } else { MAX_FETCHES_FOR_RETRY } {
                break;
            }
            if now.elapsed() >= SLICE {
                return true;
            }
            source.start(&self.system_roots);
            running += 1;
        }
        is_behind
    }

    pub fn health(&self) -> impl Iterator<Item = UrlHealth<'_>> {
        self.by_realm.iter().map(|(realm, source)| UrlHealth {
            realm,
            age: source.confirmed.map(|confirmed| confirmed.age()),
            failures: source.failures,
            last_error: source.last_error.as_deref(),
        })
    }
}
