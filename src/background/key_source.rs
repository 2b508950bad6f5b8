//! One realm's key URL: when it is due, and what an answer or a failure means for its keys.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::fetch::Endpoint;
use super::fetch_failure::Failure;
use super::saved_keys::{MAX_AGE, SavedKeys};
use super::task::Task;
use super::tls::SystemRoots;
use super::unknown_kids::UnknownKids;
use crate::keys::KeySet;
use crate::token::Fetch;

/// Anyone can make up a `kid`, so it may cause a fetch only this often.
const UNKNOWN_KID_INTERVAL: Duration = Duration::from_secs(10);
const MAX_BACKOFF: Duration = Duration::from_secs(60);
const NO_KEYS: &[u8] = br#"{"keys": []}"#;

pub(super) struct KeySource {
    pub endpoint: Endpoint,
    pub saved: Option<SavedKeys>,
    pub refresh: Duration,
    /// A fetch is wanted at this time, whatever the schedule.
    requested: Option<Instant>,
    /// From `Retry-After`. Until then only an operator can cause a fetch.
    quiet_until: Option<Instant>,
    pub confirmed: Option<Confirmed>,
    /// In a row.
    pub failures: u32,
    pub last_error: Option<String>,
    running: Option<Task<Outcome>>,
    last_start: Instant,
    last_attempt: Instant,
    last_unknown_kid: Option<Instant>,
    unknown_kids: UnknownKids,
}

/// When the issuer last confirmed the keys in use.
#[derive(Clone, Copy)]
pub(super) struct Confirmed {
    adopted: Instant,
    /// For keys from `jwks-cache-dir`: how old they were then.
    saved_for: Option<Duration>,
}

#[derive(Default)]
struct Outcome {
    keys: Option<KeySet>,
    saved_for: Option<Duration>,
    error: Option<String>,
    retry_after: Option<Duration>,
    warning: Option<String>,
}

/// What the owner is to do for one realm.
#[derive(Default)]
pub struct KeysUpdate {
    /// The URL's keys from now on, if that changes. `Some(None)` means that they are unknown again.
    pub keys: Option<Option<KeySet>>,
    pub warnings: Vec<String>,
}

impl Confirmed {
    pub fn age(self) -> Duration {
        self.adopted.elapsed() + self.saved_for.unwrap_or_default()
    }
}

impl KeySource {
    pub fn new(endpoint: Endpoint, saved: Option<SavedKeys>, confirmed: Option<Confirmed>) -> Self {
        Self {
            endpoint,
            saved,
            refresh: Duration::MAX,
            requested: Some(Instant::now()),
            quiet_until: None,
            confirmed,
            failures: 0,
            last_error: None,
            running: None,
            last_start: Instant::now(),
            last_attempt: Instant::now(),
            last_unknown_kid: None,
            unknown_kids: UnknownKids::default(),
        }
    }

    pub fn request(&mut self) {
        (self.requested, self.quiet_until) = (Some(Instant::now()), None);
    }

    /// A request that comes too soon is put off, so that forged tokens cannot hide a real rotation.
    pub fn request_for_unknown_kid(&mut self, kid: &str) {
        self.unknown_kids.note(kid);
        // Until there are keys, the backoff decides.
        if self.confirmed.is_some() && self.requested.is_none() {
            let allowed = self.last_unknown_kid.map(|last| last + UNKNOWN_KID_INTERVAL);
            let at = allowed.into_iter().fold(Instant::now(), Instant::max);
            (self.requested, self.last_unknown_kid) = (Some(at), Some(at));
        }
    }

    pub fn fetch_for(&self, kid: &str) -> Option<Fetch> {
        if self.is_fetching() {
            return Some(Fetch::UnderWay);
        }
        let is_planned = self.requested.is_some() || self.failures > 0;
        let may_be_new = is_planned && !self.unknown_kids.was_looked_for(kid);
        may_be_new.then_some(Fetch::PutOff)
    }

    pub fn is_fetching(&self) -> bool {
        self.is_running() || self.is_due(Instant::now())
    }

    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }

    pub fn is_due(&self, now: Instant) -> bool {
        let pause = match self.failures {
            0 => self.refresh,
            failures => Duration::from_secs(2u64.saturating_pow(failures - 1))
                .min(MAX_BACKOFF)
                .min(self.refresh),
        };
        let is_wanted =
            self.requested.is_some_and(|at| at <= now) || now - self.last_attempt >= pause;
        is_wanted && self.quiet_until.is_none_or(|until| until <= now)
    }

    pub fn start(&mut self, system_roots: &Arc<SystemRoots>) {
        let (endpoint, saved, roots) =
            (self.endpoint.clone(), self.saved.clone(), system_roots.clone());
        let may_restore = self.confirmed.is_none() && self.failures == 0;
        (self.requested, self.last_start) = (None, Instant::now());
        self.running = Some(Task::start("jwt-fetch", move || {
            fetch(&endpoint, &roots, saved.as_ref(), may_restore)
        }));
    }

    /// What a fetch that has ended, or the age of saved keys, has changed.
    pub fn collect(&mut self) -> Option<KeysUpdate> {
        if self
            .confirmed
            .take_if(|keys| keys.saved_for.is_some() && keys.age() >= MAX_AGE)
            .is_some()
        {
            let warning = "the keys from jwks-cache-dir are a day old, and serve no longer";
            return Some(KeysUpdate { keys: Some(None), warnings: vec![warning.into()] });
        }
        let failed = |why| Outcome { error: Some(why), ..Outcome::default() };
        let Outcome { keys, saved_for, error, retry_after, warning } =
            self.running.as_ref()?.result()?.unwrap_or_else(failed);
        (self.running, self.last_attempt) = (None, Instant::now());
        self.quiet_until = retry_after.map(|pause| self.last_attempt + pause);
        self.failures = if error.is_some() { self.failures.saturating_add(1) } else { 0 };
        if keys.is_some() {
            self.confirmed = Some(Confirmed { adopted: self.last_attempt, saved_for });
        }
        if keys.is_some() && saved_for.is_none() {
            self.unknown_kids.last_look = Some(self.last_start);
        }
        let consequence = match (&keys, saved_for) {
            (None, _) => "failed, and its last keys stay",
            (Some(_), None) => "has withdrawn its keys",
            (Some(_), Some(_)) => "failed, and the keys from jwks-cache-dir serve",
        };
        let setting = self.endpoint.publisher.setting();
        let failure = error.as_ref().map(|why| format!("{setting} {consequence}: {why}"));
        self.last_error = error;
        Some(KeysUpdate {
            keys: keys.map(Some),
            warnings: failure.into_iter().chain(warning).collect(),
        })
    }
}

fn fetch(
    endpoint: &Endpoint,
    roots: &SystemRoots,
    saved: Option<&SavedKeys>,
    may_restore: bool,
) -> Outcome {
    let began = Instant::now();
    match endpoint.fetch(roots) {
        Ok((keys, document)) => Outcome {
            // A set without keys counts, and is retried like a failure.
            error: keys.why_empty(),
            warning: saved.and_then(|saved| {
                // What withdrew the keys may be a private one.
                let document = if keys.keys.is_empty() { NO_KEYS } else { &document };
                saved.save(keys.metadata.as_ref(), document, began).err()
            }),
            keys: Some(keys),
            ..Outcome::default()
        },
        Err(Failure { why, retry_after }) => {
            let restored = saved
                .filter(|_| may_restore)
                .map_or(Ok(None), |saved| saved.load(&endpoint.publisher));
            let warning = restored.as_ref().err().cloned();
            let (keys, saved_for) = restored.unwrap_or(None).unzip();
            Outcome { keys, saved_for, error: Some(why), retry_after, warning }
        }
    }
}
