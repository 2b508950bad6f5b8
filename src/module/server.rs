//! The engine's view of the real server. Only the effects of a command are replicated.

use std::cell::Cell;
use std::ffi::CStr;

use super::configuration::Configuration;
use super::memory::Memory;
use crate::base::time::Millis;
use crate::engine::Node;
use crate::host::{Called, Context, Level, OwnedString, log};
use crate::revocation::{Db, Entry, Error, Extent, Fields, Keyspace, Slot, Store, Write};
use crate::token::Fetch;

/// The server's flags tell this too, but are too slow to read on every check.
#[derive(Clone, Copy)]
pub(super) struct Role {
    pub is_replica: bool,
    pub is_cut_off: bool,
}

pub struct RealServer<'a> {
    pub(super) context: &'a Context,
    pub(super) memory: &'a Memory,
    pub(super) configuration: &'a Configuration,
    pub(super) role: &'a Cell<Option<Role>>,
}

impl RealServer<'_> {
    pub(super) fn role(&self) -> Role {
        let role = self.role.get().unwrap_or_else(|| {
            let flags = self.context.flags();
            Role {
                is_replica: flags.is_replica(),
                is_cut_off: flags.is_replica() && !flags.is_link_up(),
            }
        });
        self.role.set(Some(role));
        role
    }

    fn run<'w>(
        &self,
        command: &CStr,
        arguments: impl IntoIterator<Item = &'w [u8]>,
    ) -> Result<(), Error> {
        match self.context.call_replicated(command, &Vec::from_iter(arguments)) {
            Called::Integer(_) | Called::Null | Called::Text(_) => Ok(()),
            Called::Error(error) => Err(Error::Server(error)),
            _ => Err(Error::Server(format!("ERR the server did not run {command:?}"))),
        }
    }

    fn run_text<'w>(
        &self,
        command: &CStr,
        arguments: impl IntoIterator<Item = &'w str>,
    ) -> Result<(), Error> {
        self.run(command, arguments.into_iter().map(str::as_bytes))
    }
}

fn unexpected() -> Error {
    Error::Server("ERR the server gave an unexpected reply".into())
}

fn items(reply: Called) -> Result<Vec<Called>, Error> {
    match reply {
        Called::List(items) => Ok(items),
        Called::Error(error) => Err(Error::Server(error)),
        _ => Err(unexpected()),
    }
}

fn texts(reply: Called) -> Result<Vec<String>, Error> {
    let text = |item| if let Called::Text(text) = item { Ok(text) } else { Err(unexpected()) };
    items(reply)?.into_iter().map(text).collect()
}

impl Keyspace for RealServer<'_> {
    type Text = OwnedString;

    fn entry(&self, name: &[u8]) -> Option<Entry> {
        #[cfg(feature = "panic-on-request")]
        assert!(!name.ends_with(b"panic-on-request"));
        self.context.read(name, |key| Entry::read(key.text_longer_than(1), key.expiry()))
    }

    fn extent(&self, name: &str) -> Option<Extent> {
        self.context
            .read(name.as_bytes(), |key| Extent { length: key.length(), ends: key.expiry() })
    }

    fn fields(
        &self,
        name: &str,
        fields: &[impl AsRef<str>],
    ) -> Result<Option<Fields<OwnedString>>, Error> {
        match self.context.hash_fields(name.as_bytes(), fields) {
            Some(None) => Err(Error::NoHash { name: name.into() }),
            found => Ok(found.flatten().map(|(values, ends)| Fields { values, ends })),
        }
    }

    fn all_fields(&self, name: &str) -> Result<Vec<(String, String)>, Error> {
        self.context.whole_hash(name.as_bytes()).ok_or_else(|| Error::NoHash { name: name.into() })
    }

    fn field_names(&self, name: &str) -> Result<Vec<String>, Error> {
        texts(self.context.call(c"HKEYS", &[name.as_bytes()]))
    }

    fn items(&self, name: &str, first: i64, last: i64) -> Result<Vec<String>, Error> {
        let [first, last] = [first, last].map(|index| index.to_string());
        texts(self.context.call(c"LRANGE", &[name, &first, &last].map(str::as_bytes)))
    }

    fn records_before(
        &self,
        name: &str,
        moment: Millis,
        count: usize,
    ) -> Result<Vec<(String, String)>, Error> {
        let (last, count) = ((moment - 1).to_string(), count.to_string());
        let range = [name, "-", &last, "COUNT", &count].map(str::as_bytes);
        let record = |item| match <[_; 2]>::try_from(items(item)?) {
            Ok([Called::Text(id), fields]) => Ok((id, texts(fields)?.pop().unwrap_or_default())),
            _ => Err(unexpected()),
        };
        items(self.context.call(c"XRANGE", &range))?.into_iter().map(record).collect()
    }
}

impl Store for RealServer<'_> {
    fn db(&self) -> Db {
        self.context.db()
    }

    fn select(&self, db: Db) -> bool {
        self.context.select(db)
    }

    fn write(&self, write: &Write) -> Result<(), Error> {
        match write {
            Write::Set { name, value, ends: None } => self.run_text(c"SET", [&**name, value]),
            Write::Set { name, value, ends: Some(ends) } => {
                self.run_text(c"SET", [name, value, "PXAT", &ends.to_string()])
            }
            Write::SetIfAbsent { name, value, ends } => {
                self.run_text(c"SET", [name, value, "NX", "PXAT", &ends.to_string()])
            }
            Write::ExpireAt { name, ends } => {
                self.run_text(c"PEXPIREAT", [&**name, &ends.to_string()])
            }
            Write::Append { name, record } => self.run_text(c"XADD", [name, "*", "event", record]),
            Write::DropRecords { name, first_kept } => {
                self.run_text(c"XTRIM", [name, "MINID", first_kept])
            }
            Write::Push { name, records } => {
                self.run_text(c"LPUSH", [name].into_iter().chain(records).map(String::as_str))
            }
            Write::Trim { name, length } => {
                self.run_text(c"LTRIM", [name, "0", &(length - 1).to_string()])
            }
            Write::Persist { name } => self.run_text(c"PERSIST", [&**name]),
            Write::Delete { name } => self.run(c"UNLINK", [&**name]),
            Write::SetFields { name, fields } => {
                let pairs = fields.iter().flat_map(|(field, value)| [&**field, value]);
                self.run_text(c"HSET", [&**name].into_iter().chain(pairs))
            }
            Write::DeleteFields { name, fields } => {
                self.run_text(c"HDEL", [name].into_iter().chain(fields).map(String::as_str))
            }
        }
    }

    /// As a replicated command, since the API's own function for this misses the replicas.
    fn publish(&self, channel: &str, message: &str) {
        if let Err(error) = self.run_text(c"PUBLISH", [channel, message]) {
            self.warn(&format!("an event was not published: {error}"));
        }
    }
}

impl Node for RealServer<'_> {
    fn now(&self) -> Millis {
        crate::host::now()
    }

    fn evicting_policy(&self) -> Option<String> {
        self.memory.evicting_policy(self.context)
    }

    fn is_replica(&self) -> bool {
        self.role().is_replica
    }

    fn is_cut_off(&self) -> bool {
        self.role().is_cut_off
    }

    /// Where `CLUSTER` has been renamed this is all slots, and writes to the others fail.
    fn own_slots(&self) -> Option<Vec<u16>> {
        let ask = |what: &[u8]| self.context.call(c"CLUSTER", &[what]);
        let (Called::Text(info), Called::Text(nodes)) = (ask(b"INFO"), ask(b"NODES")) else {
            return Some((0..Slot::COUNT).collect());
        };
        let is_own =
            |line: &&str| line.split(' ').nth(2).is_some_and(|flags| flags.contains("myself"));
        let range = |word: &str| {
            let (first, last) = word.split_once('-').unwrap_or((word, word));
            Some(first.parse::<u16>().ok()?..=last.parse().ok()?)
        };
        let slots: Vec<_> =
            nodes.lines().find(is_own)?.split(' ').skip(8).filter_map(range).flatten().collect();
        info.contains("cluster_state:ok").then_some(slots)
    }

    fn may_write(&self) -> bool {
        !self.context.flags().is_replica() && !self.context.are_writes_paused()
    }

    /// The server refuses a command on two missing keys of a slot that is migrating, importing or
    /// not its own. No other sign of that works in scripts, transactions and reply callbacks alike.
    fn holds_whole_slot(&self, slot: &Slot) -> bool {
        let [(a, length), (b, _)] = ["a", "b"].map(|end| never_a_key(slot, end));
        self.context.would_run(c"EXISTS", &[&a[..length], &b[..length]])
    }

    fn request_key(&self, realm: &str, kid: &str) {
        self.configuration.key_urls.borrow_mut().request_for_unknown_kid(realm, kid);
    }

    fn fetch_for(&self, realm: &str, kid: &str) -> Option<Fetch> {
        self.configuration.key_urls.borrow().fetch_for(realm, kid)
    }

    fn fetch_error(&self, realm: &str) -> Option<String> {
        self.configuration.key_urls.borrow().last_error(realm).map(Into::into)
    }

    fn user(&self) -> Option<String> {
        self.context.user()
    }

    fn is_short_of_memory(&self) -> bool {
        self.memory.is_short(self.context)
    }

    fn warn(&self, message: &str) {
        log(Level::Warning, message);
    }
}

/// `{<number>}jwt-never<end>`, and its length. The server searches for the tag, so that comes first.
fn never_a_key(slot: &Slot, end: &str) -> ([u8; 32], usize) {
    let (mut name, mut length, mut digits) = ([0; 32], 0, itoa::Buffer::new());
    for part in ["{", digits.format(slot.numeric_tag), "}jwt-never", end] {
        name[length..][..part.len()].copy_from_slice(part.as_bytes());
        length += part.len();
    }
    (name, length)
}
