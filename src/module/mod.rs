//! The engine, wired to a running server.
#![forbid(unsafe_code)]

mod configuration;
mod fingerprints;
mod info;
mod losses;
mod memory;
mod replicas;
mod scanner;
mod server;
mod settings;
mod timers;
mod trace;
mod unload;
mod valkey;

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_int};
use std::time::Duration;

use configuration::Configuration;
pub use memory::BLOCKED_CLIENT_BYTES;
use memory::Memory;
use replicas::Replicas;
pub use replicas::{Confirmation, Prospect};
use scanner::Scanner;
pub use server::RealServer;
use server::Role;
use settings::AllSettings;
use timers::{Timer, Timers};
use trace::Trace;

use crate::background::Pool;
use crate::base::garbage::Garbage;
use crate::engine::{Counter, Engine, read};
use crate::host::{self, Args, Blocked, Context, Info, Level, Module, ServerEvent, Source, log};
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
    pub replicas: Replicas,
    pub may_block_writers: bool,
    topology: Topology,
    /// What the server has been told, which during a `CONFIG SET` is ahead of what is applied.
    registered: host::Settings,
    /// `None` after a change of role or link.
    role: Cell<Option<Role>>,
    /// `None` until the start has been judged.
    trace: RefCell<Option<Trace>>,
    /// Where the server got its first data from, if it has any.
    first_load: Cell<Option<Source>>,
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
            replicas: Replicas::default(),
            may_block_writers: !valkey::hangs_blocked_pipelines(context),
            role: Cell::new(None),
            trace: RefCell::new(None),
            first_load: Cell::new(losses::source_of_running_server(context)),
            scanner: Scanner::default(),
            timers: Timers::default(),
            inline_micros: Cell::new(0),
            are_fetches_behind: Cell::new(false),
            has_reported_untagged: Cell::new(false),
        };
        if let Some(unavailable) = read::misconfiguration(&module.engine, &module.server(context)) {
            log(Level::Warning, &format!("checks will fail: {unavailable}"));
        }
        module.replicas.changed();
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
        let has_moved = [c"dir", c"dbfilename", c"port"].iter().any(|name| names.contains(name));
        self.with_trace(|trace| trace.renew_file(context, has_moved));
        self.attend_to_ledgers(context);
    }

    fn follows_key(&self, name: &[u8]) -> bool {
        self.engine.followed_kind(name).is_some()
    }

    fn key_event(&self, context: &Context, event: &CStr, name: &[u8]) {
        let change = match event.to_bytes() {
            b"new" | b"loaded" => KeyChange::Arrived,
            b"del" | b"expired" | b"rename_from" | b"move_from" => KeyChange::Left,
            b"rename_to" | b"copy_to" | b"restore" => KeyChange::MayHaveReplaced,
            b"evicted" => return self.evicted(context, name),
            _ => KeyChange::Changed,
        };
        self.engine.key_changed(context.db(), name, change);
        self.trace_key(context, event.to_bytes(), name, change);
        self.schedule_ledger_work(context);
    }

    fn server_event(&self, context: &Context, event: ServerEvent) {
        match event {
            ServerEvent::Cron => self.on_cron(context),
            ServerEvent::Timer(id) => match self.timers.fired(id) {
                Timer::Slice | Timer::Ledgers => self.run_slice(context),
                Timer::AskReplicas | Timer::PollReplicas => self.poll_replicas(context),
                Timer::EndOfTurn => self.inline_micros.set(0),
            },
            ServerEvent::ClientLeft(ticket) => {
                self.workers.cancel(ticket);
                self.memory.blocked_client_left();
            }
            ServerEvent::RoleChanged => {
                self.role.take();
                self.replicas.role_changed();
                self.engine.retry_ledgers();
                self.schedule_ledger_work(context);
                // A key that this node saw as expired may live on under another's clock.
                self.engine.memo.forget_verdicts();
            }
            ServerEvent::LinkChanged { is_up } => {
                self.role.take();
                if is_up {
                    self.engine.trust_primary(host::now());
                }
            }
            ServerEvent::ReplicasChanged => {
                self.replicas.changed();
                self.timers.start::<Self>(context, Timer::AskReplicas);
            }
            ServerEvent::SlotsMoving => self.engine.keys_moved(),
            ServerEvent::Flushed(db) => {
                self.engine.flushed(db, host::now());
                self.with_trace(|trace| trace.note_flush(db));
                self.attend_to_ledgers(context);
            }
            ServerEvent::Swapped(a, b) => {
                self.engine.swapped(a, b, host::now());
                self.attend_to_ledgers(context);
            }
            ServerEvent::LoadBegan(source) => {
                self.first_load.update(|first| first.or(Some(source)))
            }
            ServerEvent::LoadEnded { is_complete } => self.load_ended(context, is_complete),
            ServerEvent::SaveBegan => self.with_trace(Trace::save_began),
            ServerEvent::SaveEnded => self.with_trace(Trace::save_ended),
        }
    }

    fn info(&self, info: &mut Info) {
        info::write(self, info);
    }

    fn recover(&self) {
        self.engine.distrust();
    }
}

impl Jwt {
    pub fn server<'a>(&'a self, context: &'a Context) -> RealServer<'a> {
        let Self { memory, configuration, role, .. } = self;
        RealServer { context, memory, configuration, role }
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

    /// `None` if revocations never wait.
    pub fn replica_patience(&self) -> Option<Duration> {
        let millis = self.configuration.applied.borrow().module.replica_wait_ms.0;
        (millis > 0).then(|| Duration::from_millis(millis as u64))
    }

    /// `client` comes with its reply.
    pub fn wait_for_replicas(
        &self,
        context: &Context,
        client: Option<(Blocked, i64)>,
        patience: Duration,
    ) {
        self.replicas.add_waiter(client, patience);
        self.timers.start::<Self>(context, Timer::AskReplicas);
    }

    fn poll_replicas(&self, context: &Context) {
        if self.replicas.poll(context) {
            self.timers.start::<Self>(context, Timer::PollReplicas);
        }
    }

    fn on_cron(&self, context: &Context) {
        // A cluster node learns its role after its modules have loaded, and without an event.
        self.role.take();
        self.server(context).role();
        if self.trace.borrow().is_none() && !context.flags().is_loading() {
            self.judge_start(context);
        }
        let has_replicas = self.replicas.prospect(context) != Prospect::NoReplicas;
        self.with_trace(|trace| {
            trace.renew_file(context, false);
            trace.note_replicas(has_replicas);
        });
        self.engine.retry_ledgers();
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
        self.with_trace(|trace| trace.follow(context, &self.engine));
    }

    fn evicted(&self, context: &Context, name: &[u8]) {
        let is_first = self.engine.stats.get(Counter::LostToEviction) == 0;
        self.engine.evicted(context.db(), name, host::now());
        if is_first
            && self.engine.stats.get(Counter::LostToEviction) > 0
            && self.engine.settings().allow_eviction
        {
            log(
                Level::Warning,
                "maxmemory has evicted a revocation, and its tokens are valid again",
            );
        }
        self.attend_to_ledgers(context);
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
