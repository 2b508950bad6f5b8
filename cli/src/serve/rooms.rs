//! How many requests may be under way. Each kind has a room of its own, so none starves another.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

use tokio::sync::{Semaphore, SemaphorePermit, oneshot};

use crate::redis::{Failure, Lane};

/// Anybody may send forms, and they must not take the connections that checks need.
const MAX_FORMS: usize = 1000;

/// For the requests that wait for Redis.
pub struct Rooms([(Lane, usize, Semaphore); 6]);

impl Rooms {
    pub fn new(max_in_flight: usize) -> Self {
        let sizes = [
            (Lane::Checks, max_in_flight),
            (Lane::FirstChecks, max_in_flight),
            (Lane::Proofs, max_in_flight),
            (Lane::Revocations, max_in_flight.min(MAX_FORMS)),
            (Lane::Logouts, max_in_flight.min(MAX_FORMS)),
            (Lane::Other, max_in_flight),
        ];
        Self(sizes.map(|(lane, size)| (lane, size, Semaphore::new(size))))
    }

    pub fn enter(&self, lane: Lane) -> Result<SemaphorePermit<'_>, Failure> {
        let room = self.0.iter().find(|(of, ..)| *of as usize == lane as usize);
        let (_, size, places) = room.expect("each lane has a room");
        let full = || format!("{size} requests of this kind are under way: see --max-in-flight");
        places.try_acquire().map_err(|_| Failure::new("the service", full()))
    }

    pub fn in_flight(&self) -> usize {
        self.0.iter().map(|(_, size, places)| size - places.available_permits()).sum()
    }
}

/// For the forms that are still arriving. An honest one takes a moment, so in a full room it is
/// the oldest that has to leave.
pub struct Uploads {
    size: usize,
    arrivals: AtomicU64,
    /// By their order of arrival. Dropping a sender ends its upload.
    waiting: Mutex<BTreeMap<u64, oneshot::Sender<()>>>,
}

struct Place<'a>(&'a Uploads, u64);

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.0.waiting().remove(&self.1);
    }
}

impl Uploads {
    pub fn new(max_connections: usize) -> Self {
        let size = (max_connections / 2).clamp(1, MAX_FORMS);
        Self { size, arrivals: AtomicU64::new(0), waiting: Mutex::default() }
    }

    /// `None` if it had to make way for later ones.
    pub async fn receive<T>(&self, upload: impl Future<Output = T>) -> Option<T> {
        let (sender, displaced) = oneshot::channel();
        let _place = self.enter(sender);
        tokio::select! {
            biased;
            received = upload => Some(received),
            _ = displaced => None,
        }
    }

    fn enter(&self, sender: oneshot::Sender<()>) -> Place<'_> {
        let (mut waiting, number) = (self.waiting(), self.arrivals.fetch_add(1, Relaxed));
        waiting.insert(number, sender);
        if waiting.len() > self.size {
            waiting.pop_first();
        }
        Place(self, number)
    }

    fn waiting(&self) -> MutexGuard<'_, BTreeMap<u64, oneshot::Sender<()>>> {
        self.waiting.lock().expect("no holder panics")
    }
}
