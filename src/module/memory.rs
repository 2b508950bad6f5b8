//! `maxmemory`, and keeping what the module holds only to save work out of a revocation's way.

use std::cell::{Cell, OnceCell, RefCell};

use crate::background::Pool;
use crate::base::garbage::Garbage;
use crate::engine::{Engine, ServerSettings};
use crate::host::Context;
use crate::memo::filter_bytes;
use crate::revocation::{Error, Topology};

/// The cache leaves a tenth of `maxmemory` free, or this much if that is less.
const MAX_HEADROOM: usize = 32 << 20;
/// A transaction that began below `maxmemory` should not fail halfway. Nothing tells when it began.
const TRANSACTION_SLACK: usize = 1 << 20;
/// A filter of up to this size is never refused.
const SMALL_FILTER: usize = 2 << 20;
/// A filter that has to make do with little memory still gets this much.
const TINY_FILTER: usize = 64 << 10;

/// What the server holds for a blocked client. Afterwards it keeps that for reuse, and frees about
/// `DEPARTED_PER_CRON` clients' worth at each cron tick.
pub const BLOCKED_CLIENT_BYTES: usize = 40 << 10;
const DEPARTED_PER_CRON: usize = 20;
/// Bounds how far clients that come and go can take revocations beyond `maxmemory`.
const MAX_DEPARTED: usize = 512;

pub struct Memory {
    /// Since the last `CONFIG SET`. The context's own flag for an evicting policy is off on
    /// replicas, whose primary evicts for them, and is too slow to read on every check.
    limits: RefCell<OnceCell<Limits>>,
    /// Blocked clients that have left, and whose memory the server has yet to free.
    departed: Cell<usize>,
    garbage: Garbage,
}

#[derive(Clone)]
struct Limits {
    maxmemory: Option<usize>,
    evicting_policy: Option<String>,
    system: usize,
}

impl Memory {
    pub(super) fn new(garbage: Garbage) -> Self {
        Self { limits: RefCell::default(), departed: Cell::new(0), garbage }
    }

    pub(super) fn blocked_client_left(&self) {
        self.departed.update(|count| MAX_DEPARTED.min(count + 1));
    }

    pub(super) fn forget_some_departed(&self) {
        self.departed.update(|count| count.saturating_sub(DEPARTED_PER_CRON));
    }

    pub(super) fn forget_limits(&self) {
        self.limits.take();
    }

    pub(super) fn evicting_policy(&self, context: &Context) -> Option<String> {
        self.with_limits(context, |limits| limits.evicting_policy.clone())
    }

    /// Lets the cache have only the memory that the data does not come near.
    pub fn fit_cache(&self, context: &Context, engine: &Engine) {
        let room = self.usage(context).map_or(usize::MAX, |(used, max)| {
            let others = used.saturating_sub(engine.admission.cache_bytes());
            (max - (max / 10).min(MAX_HEADROOM)).saturating_sub(others)
        });
        engine.admission.limit_cache(room);
    }

    /// Whether waiting jobs or audit records would take memory that is running out.
    pub fn is_short(&self, context: &Context) -> bool {
        self.usage(context).is_some_and(|(used, max)| used > max - (max / 20).min(MAX_HEADROOM / 2))
    }

    /// Stands in for the flag `deny-oom`, under which the server would refuse a revocation for
    /// memory that the module can give back.
    pub fn check_room(
        &self,
        context: &Context,
        engine: &Engine,
        workers: &Pool,
    ) -> Result<(), Error> {
        if self.usage(context).is_none_or(|(used, max)| used <= max) {
            return Ok(());
        }
        self.fit_cache(context, engine);
        let passing = workers.queued_bytes() + self.departed.get() * BLOCKED_CLIENT_BYTES;
        let slack = if context.flags().is_in_transaction() { TRANSACTION_SLACK } else { 0 };
        let is_over = |(used, max): (usize, usize)| used.saturating_sub(passing + slack) > max;
        if self.usage(context).is_some_and(is_over) {
            return Err(Error::OutOfMemory);
        }
        Ok(())
    }

    /// Refuses settings whose filter cannot fit twice, as it must during a rebuild.
    pub(super) fn check_filter(
        &self,
        context: &Context,
        settings: &ServerSettings,
        topology: Topology,
    ) -> Result<(), String> {
        let Some((capacity, error_rate)) = settings.filter(topology) else { return Ok(()) };
        // The same `CONFIG SET` may have changed `maxmemory`.
        self.forget_limits();
        let bytes = filter_bytes(capacity, error_rate);
        let limit = match self.with_limits(context, Limits::clone) {
            _ if bytes <= SMALL_FILTER => return Ok(()),
            Limits { maxmemory: Some(max), .. } if 2 * bytes > max => "maxmemory",
            Limits { system, .. } if 2 * bytes > system / 2 => "half of the machine's memory",
            _ if !context.can_allocate(2 * bytes) => "what the server can allocate",
            _ => return Ok(()),
        };
        Err(format!(
            "bloom-capacity: {capacity} names at bloom-error-rate {error_rate} take {} MB, and a \
             rebuild twice that, which is more than {limit}",
            bytes >> 20
        ))
    }

    /// How much a new filter gets of the bytes that it wants: half of what is free, at most.
    pub(super) fn affordable_filter(
        &self,
        context: &Context,
        engine: &Engine,
        wanted: usize,
    ) -> usize {
        let free = match self.usage(context) {
            Some((used, max)) => (max + engine.admission.cache_bytes()).saturating_sub(used),
            None => {
                self.with_limits(context, |limits| limits.maxmemory.unwrap_or(limits.system / 2))
            }
        };
        let mut bytes = wanted.min((free / 2).max(TINY_FILTER));
        while bytes > SMALL_FILTER && !context.can_allocate(2 * bytes) {
            bytes /= 2;
        }
        bytes
    }

    /// What is used and will stay so, and `maxmemory`, if the server refuses writes beyond it.
    fn usage(&self, context: &Context) -> Option<(usize, usize)> {
        let is_hard =
            |limits: &Limits| limits.maxmemory.filter(|_| limits.evicting_policy.is_none());
        let max = self.with_limits(context, is_hard)?;
        let leaving = self.garbage.pending_bytes();
        Some((((context.memory_ratio() * max as f64) as usize).saturating_sub(leaving), max))
    }

    fn with_limits<T>(&self, context: &Context, read: impl FnOnce(&Limits) -> T) -> T {
        read(self.limits.borrow().get_or_init(|| Limits::read(context)))
    }
}

impl Limits {
    fn read(context: &Context) -> Self {
        let fields = [c"maxmemory", c"maxmemory_policy", c"total_system_memory"];
        let [max, policy, system] = context.server_info(c"memory", fields);
        let bytes = |text: &Option<String>| text.as_ref()?.parse().ok().filter(|&bytes| bytes > 0);
        let policy = policy.unwrap_or("(unknown)".into());
        Self {
            maxmemory: bytes(&max),
            evicting_policy: (max.as_deref() != Some("0") && policy != "noeviction")
                .then_some(policy),
            system: bytes(&system).unwrap_or(usize::MAX),
        }
    }
}
