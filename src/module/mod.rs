//! The engine, wired to a running server.
#![forbid(unsafe_code)]

mod configuration;
mod fingerprints;
mod info;
mod memory;
mod scanner;
mod server;
mod settings;
mod timers;
mod unload;
mod valkey;

use std::cell::Cell;
use std::ffi::{CStr, c_int};

use configuration::Configuration;
pub use memory::BLOCKED_CLIENT_BYTES;
use memory::Memory;
use scanner::Scanner;
pub use server::RealServer;
use settings::AllSettings;
use timers::{Timer, Timers};

use crate::background::Pool;
use crate::base::garbage::Garbage;
use crate::engine::{Counter, Engine, read};
use crate::host::{self, Args, Context, Info, Level, Module, ServerEvent, log};
use crate::revocation::{KeyChange, Topology, Unavailable};

/// Enough for every connection of a busy server, and at most about 0.1 s of work for a thread.
const QUEUED_PER_WORKER: usize = 256;

/// What signatures may take of one turn of the event loop before workers get the rest.
const INLINE_MICROS_PER_TURN: u32 = 800;

pub struct Jwt {
    pub engine: Engine,
    pub configuration: Configuration,
    pub memory: Memory,
    /// For signatures that the main thread should not verify.
    pub workers: Pool,
    topology: Topology,
    /// What the server has been told, which during a `CONFIG SET` is ahead of what is applied.
    registered: host::Settings,
    /// Since the last change of role.
    is_replica: Cell<Option<bool>>,
    scanner: Scanner,
    timers: Timers,
    inline_micros: Cell<u32>,
    are_fetches_behind: Cell<bool>,
    has_reported_untagged: Cell<bool>,
}

impl Module for Jwt {
    const NAME: &CStr = c"jwt";
    const VERSION: c_int = number(env!("CARGO_PKG_VERSION_MAJOR")) * 10_000
        + number(env!("CARGO_PKG_VERSION_MINOR")) * 100
        + number(env!("CARGO_PKG_VERSION_PATCH"));

    fn load(context: &Context, arguments: Args) -> Result<Self, String> {
        let topology =
            if context.flags().is_cluster() { Topology::Cluster } else { Topology::Standalone };
        let registered =
            AllSettings::from_load_arguments(context, arguments)?.register::<Self>(context)?;
        let settings = AllSettings::from_server(&registered, topology)?;
        let garbage = garbage_in_background();
        let memory = Memory::new(garbage.clone());
        memory.check_filter(context, &settings.server, topology)?;
        let realms = configuration::first_realms(&settings)?;
        let engine = Engine::new(settings.server.clone(), realms, topology, garbage);
        let workers = settings.module.workers.0;
        let module = Self {
            configuration: Configuration::new(settings, &engine),
            engine,
            memory,
            workers: Pool::new("jwt-worker", workers, workers * QUEUED_PER_WORKER),
            topology,
            registered,
            is_replica: Cell::new(None),
            scanner: Scanner::default(),
            timers: Timers::default(),
            inline_micros: Cell::new(0),
            are_fetches_behind: Cell::new(false),
            has_reported_untagged: Cell::new(false),
        };
        if let Err(unavailable) = read::check_keyspace(&module.engine, &module.server(context)) {
            log(Level::Warning, &format!("checks will fail: {unavailable}"));
        }
        // A cluster node learns its role after its modules have loaded.
        module.is_replica.take();
        valkey::warn_of_faults(context, workers);
        Ok(module)
    }

    fn check_unload(context: &Context) -> Result<(), &'static str> {
        unload::check_nothing_refers_to_commands(context)
    }

    fn apply_settings(&self, context: &Context) -> Result<(), String> {
        let settings = AllSettings::from_server(&self.registered, self.topology)?;
        let old = self.configuration.applied.borrow().clone();
        let filter = |all: &AllSettings| (all.server.bloom_capacity, all.server.bloom_error_rate);
        if filter(&settings) != filter(&old) {
            let fits = self.memory.check_filter(context, &settings.server, self.topology);
            // If the command fails, it takes back its `maxmemory` too.
            self.memory.forget_limits();
            fits?;
        }
        if settings == old { Ok(()) } else { self.configuration.apply(&self.engine, settings) }
    }

    fn settings_named(&self, context: &Context, names: &[&CStr]) {
        self.memory.forget_limits();
        self.memory.fit_cache(context, &self.engine);
        self.configuration.settings_named(&self.engine, names);
    }

    fn follows_key(&self, name: &[u8]) -> bool {
        self.engine.follows(name)
    }

    fn key_event(&self, context: &Context, event: &CStr, name: &[u8]) {
        let change = match event.to_bytes() {
            b"new" | b"loaded" => KeyChange::Arrived,
            b"del" | b"expired" | b"rename_from" | b"move_from" => KeyChange::Left,
            b"rename_to" | b"copy_to" | b"restore" => KeyChange::MayHaveReplaced,
            b"evicted" => {
                self.report_eviction();
                KeyChange::Left
            }
            _ => KeyChange::Changed,
        };
        self.engine.key_changed(context.db(), name, change);
    }

    fn server_event(&self, context: &Context, event: ServerEvent) {
        match event {
            ServerEvent::Cron => self.on_cron(context),
            ServerEvent::Timer(id) => match self.timers.fired(id) {
                Timer::Slice => self.run_slice(context),
                Timer::EndOfTurn => self.inline_micros.set(0),
            },
            ServerEvent::ClientLeft(ticket) => {
                self.workers.cancel(ticket);
                self.memory.blocked_client_left();
            }
            ServerEvent::RoleChanged => {
                self.is_replica.take();
                // A key that this node saw as expired may live on under another's clock.
                self.engine.memo.forget_verdicts();
            }
            ServerEvent::SlotsMoving => self.engine.memo.forget_verdicts(),
            ServerEvent::Flushed(db) => self.engine.flushed(db),
            ServerEvent::Swapped(a, b) => self.engine.swapped(a, b),
            ServerEvent::Loaded => self.engine.loaded(),
        }
    }

    fn info(&self, info: &mut Info) {
        info::write(&self.engine, &self.configuration, info);
    }

    fn recover(&self) {
        self.engine.distrust();
    }
}

impl Jwt {
    pub fn server<'a>(&'a self, context: &'a Context) -> RealServer<'a> {
        let Self { memory, configuration, is_replica, .. } = self;
        RealServer { context, memory, configuration, is_replica }
    }

    pub fn rebuild(&self, context: &Context) {
        self.engine.request_scan();
        self.timers.start::<Self>(context, Timer::Slice);
    }

    /// Whether this turn of the event loop has time left for a signature. If so, it is taken.
    pub fn take_inline_time(&self, context: &Context, micros: u32) -> bool {
        let spent = self.inline_micros.get() + micros;
        // Only a turn that comes near the limit needs to know when it ends.
        if spent > INLINE_MICROS_PER_TURN / 4 {
            self.timers.start::<Self>(context, Timer::EndOfTurn);
        }
        self.inline_micros.set(spent.min(INLINE_MICROS_PER_TURN));
        spent <= INLINE_MICROS_PER_TURN
    }

    fn on_cron(&self, context: &Context) {
        self.configuration.poll_files(&self.engine);
        self.memory.forget_some_departed();
        self.memory.fit_cache(context, &self.engine);
        let count = self.engine.untagged_keys();
        if !self.has_reported_untagged.replace(count > 0) && count > 0 {
            log(Level::Warning, &Unavailable::UntaggedKeys { count }.to_string());
        }
        let is_behind = self.configuration.poll_key_urls(&self.engine);
        self.are_fetches_behind.set(is_behind);
        if !self.timers.is_pending(Timer::Slice) {
            self.run_slice(context);
        }
    }

    fn run_slice(&self, context: &Context) {
        let is_behind =
            self.are_fetches_behind.get() && self.configuration.poll_key_urls(&self.engine);
        self.are_fetches_behind.set(is_behind);
        if self.scanner.run_slice(&self.engine, &self.server(context)) || is_behind {
            self.timers.start::<Self>(context, Timer::Slice);
        }
    }

    fn report_eviction(&self) {
        self.engine.stats.count(Counter::LostToEviction);
        if self.engine.stats.get(Counter::LostToEviction) == 1 {
            let loss = "maxmemory has evicted a revocation, and its tokens are valid again";
            log(Level::Warning, loss);
        }
    }
}

fn garbage_in_background() -> Garbage {
    // Frees on the caller's thread when it falls behind, so that garbage cannot pile up.
    let pool = Pool::new("jwt-free", 1, 64);
    Garbage::new(move |garbage| {
        if let Some(vacancy) = pool.vacancy() {
            vacancy.fill(move || drop(garbage));
        }
    })
}

const fn number(digits: &str) -> c_int {
    match c_int::from_str_radix(digits, 10) {
        Ok(number) => number,
        Err(_) => panic!("a version consists of numbers"),
    }
}
