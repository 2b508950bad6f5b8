//! The engine without a server. Its scans advance only when the history says so.

mod calls;
mod fake_store;

use std::sync::Arc;

use fake_store::{Data, FakeStore};
use redis_jwt::base::garbage::Garbage;
use redis_jwt::base::setting::{Group, Input};
use redis_jwt::engine::write::Writer;
use redis_jwt::engine::{
    Engine, Note, ScanOrder, ServerSettings, trim_audit, work_on_entries, work_on_ledgers,
};
use redis_jwt::keys::{KeySet, Origin};
use redis_jwt::revocation::{Db, KeyChange, Store, Topology};
use redis_jwt::token::{DEFAULT_REALM, Realm, RealmSettings, Realms};

use super::step::{Command, Incident};
use super::system::System;
use super::world::{REALMS_FILES, World, realms_in, signer};

pub struct Core {
    engine: Engine,
    data: Data,
    settings: Settings,
    /// The database, and the last name visited in it.
    cursor: (Db, String),
}

struct Settings {
    world: World,
    server: ServerSettings,
    default_realm: RealmSettings,
    named_realms: &'static [&'static str],
}

fn settings_of(world: World, realm: &'static str) -> RealmSettings {
    let mut settings = RealmSettings::default();
    for (name, value) in world.settings_of(realm) {
        settings.set(name, Input::Text(value)).unwrap();
    }
    settings
}

fn realm(name: &str, settings: RealmSettings) -> Arc<Realm> {
    let keys = settings.key_file.as_ref().map(|file| {
        let jwk = signer(file.to_str().unwrap()).key_file();
        KeySet::parse(jwk.as_bytes(), Origin::File { allow_weak: false }).unwrap()
    });
    Arc::new(Realm {
        name: name.into(),
        settings,
        from_files: Arc::new(keys.unwrap_or_default()),
        fetched: None,
        url_roots: None,
        suspended: None,
    })
}

impl Settings {
    fn realms(&self) -> Realms {
        let named = self.named_realms.iter().map(|name| realm(name, settings_of(self.world, name)));
        Realms::new(named.chain([realm(DEFAULT_REALM, self.default_realm.clone())])).unwrap()
    }

    fn start(&self) -> Engine {
        let topology = if self.world.is_cluster { Topology::Cluster } else { Topology::Standalone };
        Engine::new(self.server.clone(), self.realms(), topology, Garbage::new(drop))
    }
}

impl Core {
    pub fn new(world: World) -> Self {
        let mut settings = Settings {
            world,
            server: ServerSettings::default(),
            default_realm: settings_of(world, DEFAULT_REALM),
            named_realms: realms_in(REALMS_FILES[0]),
        };
        settings.server.set("bloom-capacity", Input::Text("1000")).unwrap();
        let data = Data { now: 1_800_000_000_000.into(), ..Data::default() };
        Self { engine: settings.start(), data, settings, cursor: Default::default() }
    }

    pub fn deaf_to_key_events(world: World) -> Self {
        let mut core = Self::new(world);
        core.data.reports_nothing = true;
        core
    }

    pub fn start_afresh_at(&mut self, now: i64) {
        let store = self.store();
        self.keys().iter().for_each(|name| drop(store.take(store.db(), name)));
        self.data.now.set(now);
    }

    fn store(&self) -> FakeStore<'_> {
        FakeStore { data: &self.data, engine: &self.engine }
    }

    /// As the module's timer does, before a reply leaves.
    fn write_ledgers(&self) {
        while work_on_ledgers(&self.engine, &self.store()) {}
    }

    /// The server reports each key that it loads.
    fn restart(&mut self) {
        self.engine = self.settings.start();
        for (db, keys) in (0..).zip(&self.data.dbs) {
            keys.borrow().keys().for_each(|name| self.store().report(db, name, KeyChange::Arrived));
        }
        self.engine.loaded();
    }

    fn wait(&self, millis: i64) {
        self.data.now.update(|now| now + millis);
        for (db, keys) in (0..).zip(&self.data.dbs) {
            let mut keys = keys.borrow_mut();
            let ended = |ends: i64| ends < self.data.now.get();
            for (name, _) in keys.extract_if(.., |_, key| key.ends.is_some_and(ended)) {
                self.store().report(db, &name, KeyChange::Left);
            }
        }
    }

    /// Returns whether there was anything to do.
    fn scan_one_key(&mut self) -> bool {
        let (engine, now) = (&self.engine, self.data.now.get());
        match engine.scan_order(|| now, |wanted| wanted) {
            ScanOrder::Rest => {
                return work_on_entries(engine, &self.store()) || trim_audit(engine, &self.store());
            }
            ScanOrder::Start => self.cursor = Default::default(),
            ScanOrder::Continue => {}
        }
        let (db, last) = self.cursor.clone();
        let Some(keys) = self.data.dbs.get(db as usize) else {
            engine.finish_scan(now);
            return true;
        };
        self.cursor = match keys.borrow().iter().find(|(name, _)| **name > last) {
            Some((name, key)) => {
                engine.scanned(db, name.as_bytes(), key.ends);
                (db, name.clone())
            }
            None => (db + 1, String::new()),
        };
        true
    }
}

impl System for Core {
    fn world(&self) -> World {
        self.settings.world
    }

    fn now(&self) -> i64 {
        self.data.now.get()
    }

    fn send(&self, command: &Command) -> String {
        let note = Note { by: command.by, reason: command.reason };
        let answer =
            calls::answer(&Writer { engine: &self.engine, server: &self.store(), note }, command);
        self.write_ledgers();
        answer
    }

    fn happen(&mut self, incident: &Incident) {
        let (store, engine) = (self.store(), &self.engine);
        let (db, other) = (store.db(), 1 - store.db());
        match incident {
            Incident::Set { name, ends } => store.set(name, "foreign", *ends),
            Incident::Expire { name, ends } => store.set_expiry(name, Some(*ends)),
            Incident::Delete(name) => drop(store.take(db, name)),
            Incident::Rename(from, to) => {
                if let Some(key) = store.take(db, from) {
                    store.keys().borrow_mut().insert(to.clone(), key);
                    store.report(db, to, KeyChange::Arrived);
                    store.report(db, to, KeyChange::MayHaveReplaced);
                }
            }
            Incident::MoveToOtherDb(name) => {
                if !self.data.dbs[other as usize].borrow().contains_key(name)
                    && let Some(key) = store.take(db, name)
                {
                    store.put(other, name, key);
                }
            }
            Incident::SelectOtherDb => assert!(store.select(other)),
            Incident::SwapDbs => {
                self.data.dbs[0].swap(&self.data.dbs[1]);
                engine.swapped(0, 1, self.now());
            }
            Incident::FlushDb => {
                store.keys().take();
                engine.flushed(Some(db), self.now());
            }
            Incident::Wait { millis } => self.wait(*millis),
            Incident::EvictingPolicy(is_on) => self.data.is_evicting.set(*is_on),
            Incident::Configure("realms-file", file) => {
                self.settings.named_realms = realms_in(file);
                self.happen(&Incident::Reload);
            }
            Incident::Configure(name, value) => {
                let in_realm = self.settings.default_realm.set(name, Input::Text(value));
                in_realm.or_else(|_| self.settings.server.set(name, Input::Text(value))).unwrap();
                self.happen(&Incident::Reload);
            }
            Incident::Reload => self.engine.configure(
                self.settings.server.clone(),
                self.settings.realms(),
                self.now(),
            ),
            Incident::Rebuild => engine.request_scan(),
            Incident::Scan { keys } => drop((0..*keys).all(|_| self.scan_one_key())),
            Incident::Restart => self.restart(),
        }
        self.write_ledgers();
    }

    fn published(&mut self) -> Vec<serde_json::Value> {
        self.data.published.take().iter().map(|event| event.parse().unwrap()).collect()
    }

    fn data_stamp(&self) -> String {
        self.data.writes.get().to_string()
    }

    fn keys(&self) -> Vec<String> {
        self.store().keys().borrow().keys().cloned().collect()
    }

    /// A recount that is due waits for a while after the last scan, so the clock must move.
    fn entries(&mut self) -> usize {
        while self.scan_one_key() {}
        self.data.now.update(|now| now + 86_400_000);
        while self.scan_one_key() {}
        self.engine.entries()
    }
}
