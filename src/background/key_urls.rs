//! When each realm's key URL is fetched. The owner polls, and never waits.

use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, TryRecvError, channel};
use std::time::{Duration, Instant};

use super::Pool;
use super::fetch::Endpoint;
use crate::keys::KeySet;
use crate::token::Realms;

/// Anyone can make up a `kid`, so it may cause a fetch only this often.
const UNKNOWN_KID_INTERVAL: Duration = Duration::from_secs(10);
const MAX_BACKOFF: Duration = Duration::from_secs(60);
const PARALLEL_FETCHES: usize = 8;

type Outcome = Result<KeySet, String>;

pub struct KeyUrls {
    by_realm: BTreeMap<String, Source>,
    pool: Pool,
}

struct Source {
    endpoint: Endpoint,
    refresh: Duration,
    in_flight: Option<Receiver<Outcome>>,
    requested: bool,
    last_attempt: Instant,
    last_success: Option<Instant>,
    last_unknown_kid: Option<Instant>,
    failures: u32,
    last_error: Option<String>,
}

pub struct Health<'a> {
    pub realm: &'a str,
    /// Of the keys in use.
    pub age: Option<Duration>,
    /// Since the last success.
    pub failures: u32,
    pub last_error: Option<&'a str>,
}

impl KeyUrls {
    pub fn new() -> Self {
        Self {
            by_realm: BTreeMap::new(),
            pool: Pool::new("jwt-fetch", PARALLEL_FETCHES, usize::MAX),
        }
    }

    /// An answer that is on its way from an endpoint which is no longer wanted is dropped.
    pub fn follow(&mut self, realms: &Realms) {
        let mut old = std::mem::take(&mut self.by_realm);
        for realm in realms.iter() {
            let Some(url) = realm.settings.jwks_url.clone() else { continue };
            let endpoint = Endpoint { url, roots: realm.url_roots.clone() };
            let mut source = match old.remove(&realm.name) {
                Some(known) if known.endpoint == endpoint => known,
                Some(known) if realm.fetched.is_some() => {
                    Source { last_success: known.last_success, ..Source::new(endpoint) }
                }
                _ => Source::new(endpoint),
            };
            source.refresh = Duration::from_secs(realm.settings.jwks_refresh.0.unsigned_abs());
            self.by_realm.insert(realm.name.clone(), source);
        }
    }

    pub fn request_all(&mut self) {
        self.by_realm.values_mut().for_each(|source| source.requested = true);
    }

    pub fn request_for_unknown_kid(&mut self, realm: &str) {
        // While a URL is failing, its backoff decides.
        if let Some(source) =
            self.by_realm.get_mut(realm).filter(|source| source.last_success.is_some())
            && source.last_unknown_kid.is_none_or(|last| last.elapsed() >= UNKNOWN_KID_INTERVAL)
        {
            (source.requested, source.last_unknown_kid) = (true, Some(Instant::now()));
        }
    }

    /// Starts the fetches that are due, and returns those that have ended, by realm.
    pub fn poll(&mut self) -> Vec<(String, Outcome)> {
        let mut ended = Vec::new();
        for (realm, source) in &mut self.by_realm {
            ended.extend(source.collect().map(|outcome| (realm.clone(), outcome)));
            if source.is_due()
                && let Some(vacancy) = self.pool.vacancy()
            {
                let (endpoint, (sender, receiver)) = (source.endpoint.clone(), channel());
                (source.requested, source.in_flight) = (false, Some(receiver));
                vacancy.fill(move || drop(sender.send(endpoint.fetch())));
            }
        }
        ended
    }

    pub fn health(&self) -> impl Iterator<Item = Health<'_>> {
        self.by_realm.iter().map(|(realm, source)| Health {
            realm,
            age: source.last_success.map(|time| time.elapsed()),
            failures: source.failures,
            last_error: source.last_error.as_deref(),
        })
    }
}

/// A slow issuer must not hold up `MODULE UNLOAD`.
impl Drop for KeyUrls {
    fn drop(&mut self) {
        self.pool.abandon();
    }
}

impl Source {
    fn new(endpoint: Endpoint) -> Self {
        Self {
            endpoint,
            refresh: Duration::MAX,
            in_flight: None,
            requested: true,
            last_attempt: Instant::now(),
            last_success: None,
            last_unknown_kid: None,
            failures: 0,
            last_error: None,
        }
    }

    fn is_due(&self) -> bool {
        let pause = match self.failures {
            0 => self.refresh,
            failures => Duration::from_secs(2u64.saturating_pow(failures - 1))
                .min(MAX_BACKOFF)
                .min(self.refresh),
        };
        self.in_flight.is_none() && (self.requested || self.last_attempt.elapsed() >= pause)
    }

    fn collect(&mut self) -> Option<Outcome> {
        let outcome = match self.in_flight.as_ref()?.try_recv() {
            Ok(outcome) => outcome,
            Err(TryRecvError::Empty) => return None,
            Err(TryRecvError::Disconnected) => {
                Err("an internal error, which the log locates".into())
            }
        };
        (self.in_flight, self.last_attempt) = (None, Instant::now());
        self.last_error = outcome.as_ref().err().cloned();
        match outcome {
            Ok(_) => (self.failures, self.last_success) = (0, Some(self.last_attempt)),
            Err(_) => self.failures = self.failures.saturating_add(1),
        }
        Some(outcome)
    }
}
