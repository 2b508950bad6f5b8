//! A remembered `valid`, and the key events that void it.
//!
//! Names fall into stripes, and each stripe knows the generation of its last key event. A verdict
//! holds while none of its token's stripes has changed. Names that share a stripe cost each other
//! a lookup, and nothing more.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{Fingerprint, Plan};
use crate::base::time::Millis;
use crate::revocation::{Db, Kind};

const STRIPES: usize = 1 << 15;

/// Rises with every key event.
type Generation = u64;

pub(super) struct Changes {
    generation: Generation,
    /// Verdicts from before this generation are void.
    oldest_trusted: Generation,
    by_stripe: Vec<Generation>,
}

/// Those of one token's names, and when they were last seen unchanged.
#[derive(Clone, Copy, Default)]
pub(super) struct Stripes {
    seen: Generation,
    numbers: [u16; Kind::REVOKING.len()],
    count: u8,
}

impl Stripes {
    pub fn add(&mut self, name: Fingerprint) {
        self.numbers[usize::from(self.count)] = stripe_of(name) as u16;
        self.count += 1;
    }
}

fn stripe_of(name: Fingerprint) -> usize {
    name as usize % STRIPES
}

impl Changes {
    pub fn new() -> Self {
        Self { generation: 1, oldest_trusted: 1, by_stripe: vec![0; STRIPES] }
    }

    /// None yet, as of now.
    pub fn stripes(&self) -> Stripes {
        Stripes { seen: self.generation, ..Stripes::default() }
    }

    pub fn note(&mut self, name: Fingerprint) {
        self.generation += 1;
        self.by_stripe[stripe_of(name)] = self.generation;
    }

    pub fn void_all(&mut self) {
        self.generation += 1;
        self.oldest_trusted = self.generation;
    }

    fn are_unchanged(&self, Stripes { seen, numbers, count }: &Stripes) -> bool {
        let is_unchanged = |&number| self.by_stripe[usize::from(number)] <= *seen;
        *seen == self.generation
            || (*seen >= self.oldest_trusted
                && numbers[..usize::from(*count)].iter().all(is_unchanged))
    }
}

/// One check of a token.
#[derive(Clone, Copy)]
pub struct Occasion {
    pub(super) db: Db,
    pub now: Millis,
    /// A digest of what the caller demands, which is never 0.
    pub(super) demands: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Recalled {
    Nothing,
    /// It is in time and not revoked, but has not met these demands lately.
    InForce,
    Valid,
}

/// A cached token's share of the memo. It is behind a lock only so that another thread can free
/// a cache.
#[derive(Default)]
pub struct Remembered(Mutex<Verdict>);

/// The default holds at no time.
#[derive(Default)]
struct Verdict {
    stripes: Stripes,
    db: Db,
    /// A clock can step back.
    since: Millis,
    until: Millis,
    /// The last demands that the token has met. Nothing changes those results.
    met: [u64; 3],
}

impl Remembered {
    /// The lookups of `plan` have found nothing against the token, and time alone ends that at `until`.
    pub fn note_in_force(&self, plan: &Plan, Occasion { db, now, .. }: Occasion, until: Millis) {
        let mut verdict = self.verdict();
        *verdict = Verdict { stripes: plan.stripes, db, since: now, until, met: verdict.met };
    }

    pub fn note_demands_met(&self, Occasion { demands, .. }: Occasion) {
        let met = &mut self.verdict().met;
        if !met.contains(&demands) {
            *met = [demands, met[0], met[1]];
        }
    }

    pub(super) fn recall(&self, changes: &Changes, occasion: Occasion) -> Recalled {
        let mut verdict = self.verdict();
        let holds = verdict.db == occasion.db
            && (verdict.since..verdict.until).contains(&occasion.now)
            && changes.are_unchanged(&verdict.stripes);
        if !holds {
            return Recalled::Nothing;
        }
        verdict.stripes.seen = changes.generation;
        if verdict.met.contains(&occasion.demands) { Recalled::Valid } else { Recalled::InForce }
    }

    fn verdict(&self) -> MutexGuard<'_, Verdict> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
