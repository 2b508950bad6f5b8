//! Two databases in memory and a hand-set clock, which report to the engine as a server would.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use redis_jwt::revocation::{Db, Engine, Entry, Error, KeyChange, RECORD_FIELDS, RawRecord, Store};

#[derive(Default)]
pub struct Key {
    pub text: Option<String>,
    pub fields: BTreeMap<String, i64>,
    pub ends: Option<i64>,
}

#[derive(Default)]
pub struct Data {
    pub now: Cell<i64>,
    pub selected: Cell<Db>,
    pub dbs: [RefCell<BTreeMap<String, Key>>; 2],
    pub reports_nothing: bool,
}

pub struct FakeStore<'a> {
    pub data: &'a Data,
    pub engine: &'a Engine,
}

impl FakeStore<'_> {
    pub fn keys(&self) -> &RefCell<BTreeMap<String, Key>> {
        &self.data.dbs[self.db() as usize]
    }

    pub fn report(&self, db: Db, name: &str, change: KeyChange) {
        if !self.data.reports_nothing {
            self.engine.tracker.key_changed(db, name.as_bytes(), change);
        }
    }

    pub fn put(&self, db: Db, name: &str, key: Key) {
        let is_new = self.data.dbs[db as usize].borrow_mut().insert(name.into(), key).is_none();
        self.report(db, name, if is_new { KeyChange::Arrived } else { KeyChange::ExpiryChanged });
    }

    pub fn take(&self, db: Db, name: &str) -> Option<Key> {
        let key = self.data.dbs[db as usize].borrow_mut().remove(name)?;
        self.report(db, name, KeyChange::Left);
        Some(key)
    }

    fn change(&self, name: &str, change: impl FnOnce(&mut Key)) -> Result<(), Error> {
        if !self.exists(name) {
            self.put(self.db(), name, Key::default());
        }
        change(self.keys().borrow_mut().get_mut(name).unwrap());
        self.report(self.db(), name, KeyChange::ExpiryChanged);
        Ok(())
    }
}

impl Store for FakeStore<'_> {
    fn now(&self) -> i64 {
        self.data.now.get()
    }

    fn db(&self) -> Db {
        self.data.selected.get()
    }

    fn select(&self, db: Db) {
        self.data.selected.set(db);
    }

    fn evicting_policy(&self) -> Option<String> {
        None
    }

    fn is_replica(&self) -> bool {
        false
    }

    fn holds_whole_slot(&self, _: &str) -> bool {
        unreachable!("this is no cluster")
    }

    fn exists(&self, name: &str) -> bool {
        self.keys().borrow().contains_key(name)
    }

    fn entry(&self, name: &[u8]) -> Option<Entry> {
        let read = |key: &Key| Entry::read(key.text.as_deref().map(str::as_bytes), key.ends);
        self.keys().borrow().get(str::from_utf8(name).unwrap()).map(read)
    }

    fn record(&self, name: &str) -> Result<Option<RawRecord>, Error> {
        let read = |key: &Key| {
            RECORD_FIELDS.map(|field| key.fields.get(field).map(|value| value.to_string().into()))
        };
        Ok(self.keys().borrow().get(name).map(read))
    }

    fn set(&self, name: &str, value: &str, ends: Option<i64>) -> Result<(), Error> {
        self.change(name, |key| *key = Key { text: Some(value.into()), ends, ..Key::default() })
    }

    fn expire_at(&self, name: &str, ends: i64) -> Result<(), Error> {
        self.change(name, |key| key.ends = Some(ends))
    }

    fn delete(&self, name: &[u8]) -> Result<(), Error> {
        self.take(self.db(), str::from_utf8(name).unwrap());
        Ok(())
    }

    fn set_fields(&self, name: &str, fields: &[(&str, i64)]) -> Result<(), Error> {
        let fields = fields.iter().map(|&(field, value)| (field.into(), value));
        self.change(name, |key| key.fields.extend(fields))
    }

    fn delete_field(&self, name: &str, field: &str) -> Result<(), Error> {
        self.change(name, |key| key.fields.retain(|own, _| own != field))
    }

    fn publish(&self, _: &str, _: &str) {}

    fn warn(&self, _: &str) {}
}
