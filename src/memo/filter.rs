//! The Bloom filter over the names of the keys that a check reads.

use bloomfilter::Bloom;

use super::Fingerprint;
use crate::revocation::{Kind, Kinds};

/// Fingerprints are keyed already, so the filter's own hashes need no secret.
const SEED: &[u8; 32] = b"redis-jwt: first key, second key";

pub(super) struct Filter {
    names: Bloom<Fingerprint>,
    capacity: usize,
    pub items: usize,
    /// Those of its names. A kind that nobody uses costs a check nothing.
    kinds: Kinds,
}

/// The size of a filter that keeps to this error rate when it is full.
pub fn filter_bytes(capacity: usize, error_rate: f64) -> usize {
    Bloom::<Fingerprint>::compute_bitmap_size(capacity, error_rate)
}

impl Filter {
    pub fn new(capacity: usize, bytes: usize) -> Self {
        let names = Bloom::new_with_seed(bytes, capacity, SEED).expect("a seeded one cannot fail");
        Self { names, capacity, items: 0, kinds: Kinds::default() }
    }

    pub fn add(&mut self, kind: Kind, name: Fingerprint) {
        self.kinds.insert(kind);
        self.names.set(&name);
        self.items += 1;
    }

    pub fn may_hold(&self, kind: Kind, name: Fingerprint) -> bool {
        self.kinds.contains(kind) && self.names.check(&name)
    }

    pub fn is_outgrown(&self) -> bool {
        self.items > self.capacity
    }

    pub fn bytes(&self) -> usize {
        self.names.len() as usize / 8
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_filter_is_small_and_rarely_wrong() {
        let mut random = fastrand::Rng::with_seed(1);
        let names: Vec<_> = (0..1_100_000).map(|_| random.u64(..)).collect();
        let (held, others) = names.split_at(100_000);
        for (error_rate, bytes, false_positives) in
            [(0.01, 120_000, 11_000), (0.0001, 240_000, 140)]
        {
            let mut filter = Filter::new(100_000, filter_bytes(100_000, error_rate));
            held.iter().for_each(|&name| filter.add(Kind::Token, name));
            let may_hold = |name: &&u64| filter.may_hold(Kind::Token, **name);
            assert_eq!(held.iter().filter(may_hold).count(), held.len());
            assert!(others.iter().filter(may_hold).count() <= false_positives);
            assert!(filter.bytes() <= bytes);
        }
    }
}
