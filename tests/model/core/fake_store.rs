//! Two databases in memory and a hand-set clock, which report to the engine as a server would.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use redis_jwt::engine::{Engine, Node};
use redis_jwt::revocation::{
    Db, Entry, Error, Extent, Fields, KeyChange, Keyspace, Slot, Store, Write,
};
use redis_jwt::token::Fetch;

use crate::model::world::SLOTS;

#[derive(Default)]
pub struct Key {
    pub text: Option<String>,
    pub fields: BTreeMap<String, String>,
    /// Of a list, newest first.
    pub items: Vec<String>,
    /// Of a stream, by the two parts of their ids.
    pub records: BTreeMap<(i64, u64), String>,
    pub ends: Option<i64>,
}

#[derive(Default)]
pub struct Data {
    pub now: Cell<i64>,
    pub selected: Cell<Db>,
    pub dbs: [RefCell<BTreeMap<String, Key>>; 2],
    pub published: RefCell<Vec<String>>,
    pub writes: Cell<u64>,
    pub is_evicting: Cell<bool>,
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
            self.engine.key_changed(db, name.as_bytes(), change);
        }
    }

    /// The module hears of a new key and of an expiry, but not of a string's new value.
    pub fn put(&self, db: Db, name: &str, key: Key) {
        let expires = key.ends.is_some();
        if self.data.dbs[db as usize].borrow_mut().insert(name.into(), key).is_none() {
            self.report(db, name, KeyChange::Arrived);
        }
        if expires {
            self.report(db, name, KeyChange::Changed);
        }
    }

    pub fn take(&self, db: Db, name: &str) -> Option<Key> {
        let key = self.data.dbs[db as usize].borrow_mut().remove(name)?;
        self.report(db, name, KeyChange::Left);
        Some(key)
    }

    fn change(&self, name: &str, change: impl FnOnce(&mut Key)) {
        if !self.exists(name) {
            self.put(self.db(), name, Key::default());
        }
        change(self.keys().borrow_mut().get_mut(name).unwrap());
        self.report(self.db(), name, KeyChange::Changed);
    }

    pub fn set(&self, name: &str, value: &str, ends: Option<i64>) {
        self.put(self.db(), name, Key { text: Some(value.into()), ends, ..Key::default() });
    }

    pub fn set_expiry(&self, name: &str, ends: Option<i64>) {
        let old = self.keys().borrow().get(name).map(|key| key.ends);
        if old.is_some_and(|old| old.or(ends).is_some()) {
            self.change(name, |key| key.ends = ends);
        }
    }
}

impl Keyspace for FakeStore<'_> {
    type Text = String;

    fn entry(&self, name: &[u8]) -> Option<Entry> {
        let read = |key: &Key| Entry::read(key.text.as_deref().map(str::as_bytes), key.ends);
        self.keys().borrow().get(str::from_utf8(name).unwrap()).map(read)
    }

    fn extent(&self, name: &str) -> Option<Extent> {
        let read = |key: &Key| Extent {
            length: key.fields.len() + key.items.len() + key.records.len(),
            ends: key.ends,
        };
        self.keys().borrow().get(name).map(read)
    }

    fn fields(
        &self,
        name: &str,
        fields: &[impl AsRef<str>],
    ) -> Result<Option<Fields<String>>, Error> {
        let read = |key: &Key| Fields {
            values: fields.iter().map(|field| key.fields.get(field.as_ref()).cloned()).collect(),
            ends: key.ends,
        };
        Ok(self.keys().borrow().get(name).map(read))
    }

    fn field_names(&self, name: &str) -> Result<Vec<String>, Error> {
        Ok(self.all_fields(name)?.into_iter().map(|(field, _)| field).collect())
    }

    fn all_fields(&self, name: &str) -> Result<Vec<(String, String)>, Error> {
        Ok(self.keys().borrow().get(name).into_iter().flat_map(|key| key.fields.clone()).collect())
    }

    fn items(&self, name: &str, first: i64, last: i64) -> Result<Vec<String>, Error> {
        let items = self.keys().borrow().get(name).map(|key| key.items.clone()).unwrap_or_default();
        let [first, last] = [first, last].map(|n| if n < 0 { n + items.len() as i64 } else { n });
        Ok((0..)
            .zip(items)
            .filter(|(n, _)| (first..=last).contains(n))
            .map(|(_, item)| item)
            .collect())
    }

    fn records_before(
        &self,
        name: &str,
        moment: i64,
        count: usize,
    ) -> Result<Vec<(String, String)>, Error> {
        let keys = self.keys().borrow();
        let records = keys.get(name).into_iter().flat_map(|key| key.records.range(..(moment, 0)));
        Ok(records
            .take(count)
            .map(|((at, n), record)| (format!("{at}-{n}"), record.clone()))
            .collect())
    }
}

impl Store for FakeStore<'_> {
    fn db(&self) -> Db {
        self.data.selected.get()
    }

    fn select(&self, db: Db) -> bool {
        let exists = (db as usize) < self.data.dbs.len();
        if exists {
            self.data.selected.set(db);
        }
        exists
    }

    fn write(&self, write: &Write) -> Result<(), Error> {
        self.data.writes.update(|count| count + 1);
        match write {
            Write::Set { name, value, ends } => self.set(name, value, *ends),
            Write::SetIfAbsent { name, .. } if self.exists(name) => {}
            Write::SetIfAbsent { name, value, ends } => self.set(name, value, Some(*ends)),
            Write::ExpireAt { name, ends } => self.set_expiry(name, Some(*ends)),
            Write::Append { name, record } => self.change(name, |key| {
                key.records.insert((self.now(), self.data.writes.get()), record.clone());
            }),
            Write::DropRecords { name, first_kept } => self.change(name, |key| {
                let (at, n) = first_kept.split_once('-').unwrap();
                key.records = key.records.split_off(&(at.parse().unwrap(), n.parse().unwrap()));
            }),
            Write::Push { name, records } => self.change(name, |key| {
                key.items.splice(..0, records.iter().rev().cloned());
            }),
            Write::Trim { name, length } => self.change(name, |key| key.items.truncate(*length)),
            Write::Persist { name } => self.set_expiry(name, None),
            Write::Delete { name } => drop(self.take(self.db(), str::from_utf8(name).unwrap())),
            Write::SetFields { name, fields } => {
                self.change(name, |key| key.fields.extend(fields.iter().cloned()));
            }
            Write::DeleteFields { name, fields } => {
                self.change(name, |key| key.fields.retain(|field, _| !fields.contains(field)));
                if self.keys().borrow()[name].fields.is_empty() {
                    self.take(self.db(), name);
                }
            }
        }
        Ok(())
    }

    fn publish(&self, _: &str, message: &str) {
        self.data.published.borrow_mut().push(message.into());
    }
}

impl Node for FakeStore<'_> {
    fn now(&self) -> i64 {
        self.data.now.get()
    }

    fn evicting_policy(&self) -> Option<String> {
        self.data.is_evicting.get().then(|| "allkeys-lru".into())
    }

    fn is_replica(&self) -> bool {
        false
    }

    fn is_cut_off(&self) -> bool {
        false
    }

    fn own_slots(&self) -> Option<Vec<u16>> {
        Some(SLOTS.into())
    }

    fn may_write(&self) -> bool {
        true
    }

    fn holds_whole_slot(&self, _: &Slot) -> bool {
        true
    }

    fn request_key(&self, _: &str, _: &str) {}

    fn fetch_error(&self, _: &str) -> Option<String> {
        None
    }

    fn fetch_for(&self, _: &str, _: &str) -> Option<Fetch> {
        None
    }

    fn user(&self) -> Option<String> {
        Some("default".into())
    }

    fn is_short_of_memory(&self) -> bool {
        false
    }

    fn warn(&self, _: &str) {}
}
