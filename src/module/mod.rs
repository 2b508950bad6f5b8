//! The engine, wired to a running server.
#![forbid(unsafe_code)]

mod info;
mod keyspace;
mod realms;
mod scanner;
mod settings;
mod unload;
mod valkey;

use std::cell::RefCell;
use std::ffi::{CStr, c_int};
use std::rc::Rc;

pub use keyspace::Keyspace;
use keyspace::PolicyCache;
use realms::Reread;
use scanner::Scanner;
use settings::AllSettings;

use crate::background::{KeyUrls, Pool};
use crate::host::{self, Args, Context, Info, Level, Module, ServerEvent, log};
use crate::revocation::{Counter, Discard, Engine, KeyChange, Topology};

/// Enough for every connection of a busy server, and at most about 0.1 s of work for a thread.
const QUEUED_PER_WORKER: usize = 256;

pub struct Jwt {
    pub engine: Engine,
    /// For slow signatures.
    pub workers: Pool,
    topology: Topology,
    /// What the server has been told, which during a `CONFIG SET` is ahead of `applied`.
    registered: host::Settings,
    applied: RefCell<AllSettings>,
    key_urls: RefCell<KeyUrls>,
    scanner: Scanner,
    policy: PolicyCache,
}

impl Module for Jwt {
    const NAME: &CStr = c"jwt";
    const VERSION: c_int = number(env!("CARGO_PKG_VERSION_MAJOR")) * 10_000
        + number(env!("CARGO_PKG_VERSION_MINOR")) * 100
        + number(env!("CARGO_PKG_VERSION_PATCH"));

    fn load(context: &Context, arguments: Args) -> Result<Self, String> {
        let topology =
            if context.flags().is_cluster() { Topology::Cluster } else { Topology::Standalone };
        let registered = AllSettings::from_load_arguments(context, arguments)?.register(context)?;
        let settings = AllSettings::from_server(&registered, topology)?;
        let realms = realms::build(&settings, None)?;
        let workers = settings.module.workers.0;
        let module = Self {
            engine: Engine::new(settings.server.clone(), realms, topology, discard_in_background()),
            workers: Pool::new("jwt-worker", workers, workers * QUEUED_PER_WORKER),
            topology,
            registered,
            applied: settings.into(),
            key_urls: KeyUrls::new().into(),
            scanner: Scanner::default(),
            policy: PolicyCache::default(),
        };
        module.key_urls.borrow_mut().follow(&module.engine.realms());
        module.poll_key_urls();
        module.warn_of_surroundings(context);
        Ok(module)
    }

    fn check_unload(context: &Context) -> Result<(), &'static str> {
        unload::check_nothing_refers_to_commands(context)
    }

    fn apply_settings(&self, _: &Context) -> Result<(), String> {
        let settings = AllSettings::from_server(&self.registered, self.topology)?;
        if settings == *self.applied.borrow() {
            Ok(())
        } else {
            self.reconfigure(settings, Reread::Changed)
        }
    }

    fn follows_key(&self, name: &[u8]) -> bool {
        self.engine.tracker.follows(name)
    }

    fn key_event(&self, context: &Context, event: &CStr, name: &[u8]) {
        let change = match event.to_bytes() {
            b"new" | b"loaded" => KeyChange::Arrived,
            b"del" | b"expired" | b"rename_from" | b"move_from" => KeyChange::Left,
            b"rename_to" | b"copy_to" | b"restore" => KeyChange::MayHaveReplaced,
            b"expire" | b"persist" => KeyChange::ExpiryChanged,
            b"evicted" => {
                self.engine.stats.count(Counter::LostToEviction);
                if self.engine.stats.get(Counter::LostToEviction) == 1 {
                    log(
                        Level::Warning,
                        "maxmemory has evicted a revocation, and its tokens are valid again",
                    );
                }
                KeyChange::Left
            }
            _ => return,
        };
        self.engine.tracker.key_changed(context.db(), name, change);
    }

    fn server_event(&self, context: &Context, event: ServerEvent) {
        match event {
            ServerEvent::Cron => {
                self.poll_key_urls();
                self.scanner.on_cron(self, context);
            }
            ServerEvent::Timer => self.scanner.on_timer(self, context),
            ServerEvent::Flushed(db) => self.engine.tracker.flushed(db),
            ServerEvent::Swapped(a, b) => self.engine.tracker.swapped(a, b),
            ServerEvent::Loaded => self.engine.tracker.loaded(),
            ServerEvent::ConfigChanged => self.policy.forget(),
        }
    }

    fn info(&self, info: &mut Info) {
        info::write(self, info);
    }

    fn recover(&self) {
        self.engine.tracker.distrust();
    }
}

impl Jwt {
    pub fn keyspace<'a>(&'a self, context: &'a Context) -> Keyspace<'a> {
        Keyspace::new(context, &self.policy)
    }

    /// Reads all files again. If one is bad, nothing changes.
    pub fn reload(&self) -> Result<(), String> {
        let settings = self.applied.borrow().clone();
        self.reconfigure(settings, Reread::All)
    }

    pub fn rebuild(&self, context: &Context) {
        self.engine.tracker.request_scan();
        self.scanner.wake(context);
    }

    fn warn_of_surroundings(&self, context: &Context) {
        if let Err(unavailable) = self.engine.check_nothing_is_evicted(&self.keyspace(context)) {
            log(Level::Warning, &format!("checks will fail: {unavailable}"));
        }
        valkey::warn_of_faults(context, self.applied.borrow().module.workers.0);
    }
}

fn discard_in_background() -> Discard {
    // Frees on the caller's thread when it falls behind, so that garbage cannot pile up.
    let pool = Pool::new("jwt-free", 1, 16);
    Rc::new(move |garbage| {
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
