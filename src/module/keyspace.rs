//! The engine's store, on the real keyspace. Only the effects of a command are replicated.

use std::cell::{OnceCell, RefCell};
use std::ffi::CStr;

use crate::base::text::quoted;
use crate::base::time::Millis;
use crate::host::{Called, Context, Level, log};
use crate::revocation::{Db, Entry, Error, RECORD_FIELDS, RawRecord, Store};

/// The evicting policy, if any, since the last `CONFIG SET`. The context's own flag for this is
/// off on replicas, whose primary evicts for them, and is too slow to read on every check.
#[derive(Default)]
pub(super) struct PolicyCache(RefCell<OnceCell<Option<String>>>);

impl PolicyCache {
    pub fn forget(&self) {
        self.0.take();
    }

    fn get(&self, context: &Context) -> Option<String> {
        let read = || match context.server_info(c"memory", [c"maxmemory", c"maxmemory_policy"]) {
            [Some(limit), Some(policy)] => {
                (limit != "0" && policy != "noeviction").then_some(policy)
            }
            _ => Some("(unknown)".into()),
        };
        self.0.borrow().get_or_init(read).clone()
    }
}

pub struct Keyspace<'a> {
    context: &'a Context,
    policy: &'a PolicyCache,
}

impl<'a> Keyspace<'a> {
    pub(super) fn new(context: &'a Context, policy: &'a PolicyCache) -> Self {
        Self { context, policy }
    }

    fn write(&self, command: &CStr, arguments: &[&[u8]]) -> Result<(), Error> {
        match self.context.call_replicated(command, arguments) {
            Called::Integer(_) => Ok(()),
            Called::Text(text) if text == "OK" => Ok(()),
            Called::Error(error) => Err(Error::Server(error)),
            _ => Err(Error::Server(format!("ERR the server did not run {command:?}"))),
        }
    }
}

impl Store for Keyspace<'_> {
    fn now(&self) -> Millis {
        self.context.now()
    }

    fn db(&self) -> Db {
        self.context.db()
    }

    fn select(&self, db: Db) {
        assert!(self.context.select(db), "the number came from the server");
    }

    fn evicting_policy(&self) -> Option<String> {
        self.policy.get(self.context)
    }

    fn is_replica(&self) -> bool {
        self.context.flags().is_replica()
    }

    /// The server refuses a command on two missing keys of a slot that is migrating, importing or
    /// not its own. No other sign of that works in scripts, transactions and reply callbacks alike.
    fn holds_whole_slot(&self, tag: &str) -> bool {
        let [a, b] = ["a", "b"].map(|end| ["jwt-never:{", tag, "}", end].concat());
        self.context.call(c"EXISTS", &[a.as_bytes(), b.as_bytes()]) == Called::Integer(0)
    }

    fn exists(&self, name: &str) -> bool {
        self.context.exists(name.as_bytes())
    }

    fn entry(&self, name: &[u8]) -> Option<Entry> {
        self.context.read(name, |key| Entry::read(key.text_longer_than(1), key.expiry()))
    }

    fn record(&self, name: &str) -> Result<Option<RawRecord>, Error> {
        let no_hash =
            || Error::WrongType(format!("the subject's record {} is not a hash", quoted(name)));
        self.context
            .read(name.as_bytes(), |key| key.fields(RECORD_FIELDS))
            .map(|fields| fields.ok_or_else(no_hash))
            .transpose()
    }

    fn set(&self, name: &str, value: &str, ends: Option<Millis>) -> Result<(), Error> {
        let (name, value) = (name.as_bytes(), value.as_bytes());
        match ends {
            Some(ends) => self.write(c"SET", &[name, value, b"PXAT", ends.to_string().as_bytes()]),
            None => self.write(c"SET", &[name, value]),
        }
    }

    fn expire_at(&self, name: &str, ends: Millis) -> Result<(), Error> {
        self.write(c"PEXPIREAT", &[name.as_bytes(), ends.to_string().as_bytes()])
    }

    fn delete(&self, name: &[u8]) -> Result<(), Error> {
        self.write(c"UNLINK", &[name])
    }

    fn set_fields(&self, name: &str, fields: &[(&str, i64)]) -> Result<(), Error> {
        let pairs: Vec<_> = fields
            .iter()
            .flat_map(|(field, value)| [field.to_string(), value.to_string()])
            .collect();
        let arguments: Vec<_> =
            [name.as_bytes()].into_iter().chain(pairs.iter().map(String::as_bytes)).collect();
        self.write(c"HSET", &arguments)
    }

    fn delete_field(&self, name: &str, field: &str) -> Result<(), Error> {
        self.write(c"HDEL", &[name.as_bytes(), field.as_bytes()])
    }

    /// As a replicated command, since the API's own function for this misses the replicas.
    fn publish(&self, channel: &str, message: &str) {
        if let Err(error) = self.write(c"PUBLISH", &[channel.as_bytes(), message.as_bytes()]) {
            self.warn(&format!("an event was not published: {error}"));
        }
    }

    fn warn(&self, message: &str) {
        log(Level::Warning, message);
    }
}
