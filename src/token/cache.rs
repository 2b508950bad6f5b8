//! Verified tokens, matched on their exact bytes.
//!
//! Eviction resists scans, so a stream of one-off tokens does not push out the ones in use.

use std::hash::{Hash, Hasher};

use quick_cache::unsync::DefaultLifecycle;
use quick_cache::{Equivalent, Weighter};

/// The length of an HS256 signature. Only verified tokens are stored, so their ends are as good
/// as random, and hashing the rest would add nothing.
const HASHED_TAIL: usize = 43;

/// The table's share of an entry, and the headers of its allocations.
const ENTRY_OVERHEAD: usize = 256;

pub trait Weigh {
    fn bytes(&self) -> usize;
}

pub struct Cache<V> {
    entries: quick_cache::unsync::Cache<Token<Box<[u8]>>, V, ByBytes, ahash::RandomState>,
    hasher: ahash::RandomState,
}

impl<V: Weigh> Cache<V> {
    pub fn new(bytes: usize) -> Self {
        let table_hasher = ahash::RandomState::new();
        Self {
            entries: quick_cache::unsync::Cache::with(
                bytes as u64,
                ByBytes,
                table_hasher,
                DefaultLifecycle::default(),
            ),
            hasher: ahash::RandomState::new(),
        }
    }

    pub fn get(&self, token: &[u8]) -> Option<&V> {
        self.entries.get(&Sought(self.keyed(token)))
    }

    pub fn insert(&mut self, token: &[u8], value: V) {
        if self.entries.capacity() > 0 {
            self.entries.insert(Token { hash: self.keyed(token).hash, bytes: token.into() }, value);
        }
    }

    pub fn bytes(&self) -> u64 {
        self.entries.weight()
    }

    fn keyed<'a>(&self, token: &'a [u8]) -> Token<&'a [u8]> {
        let tail = &token[token.len().saturating_sub(HASHED_TAIL)..];
        Token { hash: self.hasher.hash_one(tail), bytes: token }
    }
}

/// The keyed hash is compared first. So the bytes are compared only for a caller who knows the
/// signature already, and the time that it takes tells nobody anything.
#[derive(PartialEq, Eq)]
struct Token<B> {
    hash: u64,
    bytes: B,
}

impl<B> Hash for Token<B> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

#[derive(Hash)]
struct Sought<'a>(Token<&'a [u8]>);

impl Equivalent<Token<Box<[u8]>>> for Sought<'_> {
    fn equivalent(&self, stored: &Token<Box<[u8]>>) -> bool {
        self.0.hash == stored.hash && *self.0.bytes == *stored.bytes
    }
}

#[derive(Clone)]
struct ByBytes;

impl<V: Weigh> Weighter<Token<Box<[u8]>>, V> for ByBytes {
    fn weight(&self, token: &Token<Box<[u8]>>, value: &V) -> u64 {
        let asked = token.bytes.len() + value.bytes();
        // The allocator rounds sizes up, by an eighth on average.
        (asked + asked / 8 + ENTRY_OVERHEAD) as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Weigh for u32 {
        fn bytes(&self) -> usize {
            500
        }
    }

    #[test]
    fn a_token_with_the_same_signature_is_another_token() {
        let mut cache = Cache::new(1 << 20);
        let token = |payload: &str| format!("h.{payload}.{}", "s".repeat(100)).into_bytes();
        cache.insert(&token("alice"), 1);
        assert_eq!(cache.get(&token("alice")), Some(&1));
        assert_eq!(cache.get(&token("admin")), None);
    }

    #[test]
    fn one_off_tokens_do_not_push_out_hot_ones() {
        let mut cache = Cache::new(1 << 20);
        let mut present = |name: String| {
            let hit = cache.get(name.as_bytes()).is_some();
            if !hit {
                cache.insert(name.as_bytes(), 0);
            }
            assert!(cache.bytes() <= 1 << 20);
            hit
        };
        for n in (0..300).cycle().take(900) {
            present(format!("hot{n}"));
        }
        for n in 0..50_000 {
            present(format!("once{n}"));
        }
        assert_eq!((0..300).filter(|n| present(format!("hot{n}"))).count(), 300);
    }
}
