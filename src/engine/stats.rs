//! The counters in `INFO jwt`.

use std::cell::Cell;

use crate::token::Status;

macro_rules! counters {
    ($($counter:ident => $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum Counter { $($counter,)* }

        const NAMES: &[&str] = &[$($name,)*];
    };
}

counters! {
    Revocations => "revocations",
    Evictions => "evictions",
    LostToEviction => "lost_to_maxmemory",
    Unavailable => "unavailable",
    Unconfirmed => "unconfirmed",
    WithoutIat => "tokens_without_iat",
    AuditErrors => "audit_errors",
    Lookups => "lookups",
    FalsePositives => "bloom_false_positives",
    CacheHits => "cache_hits",
    CacheMisses => "cache_misses",
    Offloaded => "worker_jobs",
    Overflowed => "worker_overflows",
}

#[derive(Default)]
pub struct Stats {
    verdicts: [Cell<u64>; Status::ALL.len()],
    counters: [Cell<u64>; NAMES.len()],
}

impl Stats {
    pub fn count(&self, counter: Counter) {
        self.add(counter, 1);
    }

    pub fn add(&self, counter: Counter, more: usize) {
        self.counters[counter as usize].update(|count| count + more as u64);
    }

    pub fn count_verdict(&self, status: Status) {
        self.verdicts[status as usize].update(|count| count + 1);
    }

    pub fn get(&self, counter: Counter) -> u64 {
        self.counters[counter as usize].get()
    }

    pub fn fields(&self) -> impl Iterator<Item = (String, u64)> {
        let verdicts =
            Status::ALL.iter().map(|status| format!("checks_{}", status.name().replace('-', "_")));
        let names = verdicts.chain(NAMES.iter().map(|&name| name.into()));
        names.zip(self.verdicts.iter().chain(&self.counters).map(Cell::get))
    }
}
