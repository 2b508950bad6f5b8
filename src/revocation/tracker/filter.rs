//! The Bloom filter over the names of all of the module's keys.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bloomfilter::Bloom;

use crate::revocation::names::Kind;

/// A name's keyed hash. Nobody outside can choose names that collide.
pub(super) type Fingerprint = u64;

pub(super) struct Filter {
    bits: Bloom<Fingerprint>,
    capacity: usize,
    pub items: usize,
}

impl Filter {
    pub fn new(capacity: usize, error_rate: f64) -> Self {
        let bits = Bloom::new_for_fp_rate(capacity, error_rate).expect("the system has randomness");
        Self { bits, capacity, items: 0 }
    }

    pub fn add(&mut self, name: Fingerprint) {
        self.bits.set(&name);
        self.items += 1;
    }

    pub fn is_outgrown(&self) -> bool {
        self.items > self.capacity
    }

    pub fn bytes(&self) -> usize {
        self.bits.as_slice().len()
    }

    /// `edition` changes whenever the filter does. Until then the probe remembers the answer.
    pub fn suspects(&self, probe: &Probe, edition: u64) -> Suspects {
        let remembered = probe.answer.load(Relaxed);
        if remembered >> u8::BITS == edition {
            return Suspects(remembered as u8);
        }
        let hits = probe
            .names
            .iter()
            .enumerate()
            .filter(|(_, name)| name.is_some_and(|name| self.bits.check(&name)));
        let suspects = hits.fold(0, |mask, (kind, _)| mask | 1 << kind);
        probe.answer.store(edition << u8::BITS | u64::from(suspects), Relaxed);
        Suspects(suspects)
    }
}

/// One token's question to the filter, and its last answer.
pub struct Probe {
    /// Atomic only so that a discarded cache can be freed on another thread.
    answer: AtomicU64,
    /// By [`Kind`].
    names: [Option<Fingerprint>; 3],
}

impl Probe {
    pub(super) fn new(names: [Option<Fingerprint>; 3]) -> Self {
        Self { answer: AtomicU64::new(0), names }
    }
}

/// Which of a token's keys may exist: a bit for each [`Kind`].
#[derive(Clone, Copy, PartialEq)]
pub struct Suspects(u8);

impl Suspects {
    /// The answer while there is no filter to ask.
    pub const ALL: Self = Self(u8::MAX);

    pub fn any(self) -> bool {
        self.0 != 0
    }

    pub(in crate::revocation) fn include(self, kind: Kind) -> bool {
        self.0 & 1 << kind as u8 != 0
    }

    pub fn are_from_filter(self) -> bool {
        self != Self::ALL
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_filter_is_small_and_rarely_wrong() {
        let mut filter = Filter::new(100_000, 0.01);
        (0..100_000).for_each(|name| filter.add(name));
        let suspected = |name| filter.suspects(&Probe::new([Some(name), None, None]), 1).any();
        assert!((0..100_000).all(suspected));
        assert!((100_000..200_000).filter(|&name| suspected(name)).count() <= 1200);
        assert!(filter.bytes() <= 130_000);
    }
}
