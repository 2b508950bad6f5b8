//! A connection whose replies are plain text, which keeps assertions short.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use nix::sys::signal::{SigSet, Signal};
use redis::{Cmd, Connection, RedisResult, Value};

use crate::eventually;

pub struct Client(Mutex<Connection>);

/// The end of another test's child could interrupt the read, which the crate does not resume.
fn receive(connection: &mut Connection) -> RedisResult<Value> {
    let children = SigSet::from_iter([Signal::SIGCHLD]);
    children.thread_block().unwrap();
    let reply = connection.recv_response();
    children.thread_unblock().unwrap();
    reply
}

impl Client {
    pub fn open(url: &str) -> RedisResult<Self> {
        let connection = redis::Client::open(url)?.get_connection()?;
        connection.set_read_timeout(Some(Duration::from_secs(90)))?;
        Ok(Self(connection.into()))
    }

    fn connection(&self) -> MutexGuard<'_, Connection> {
        self.0.lock().unwrap()
    }

    /// Does not wait for the replies.
    pub fn send(&self, commands: impl IntoIterator<Item = impl AsRef<str>>) {
        let packed = commands.into_iter().map(|line| pack(line.as_ref().split(' ')));
        self.connection().send_packed_command(&packed.collect::<Vec<_>>().concat()).unwrap();
    }

    pub fn receive(&self) -> Value {
        receive(&mut self.connection()).unwrap()
    }

    /// Fails only if the connection does: an error reply is a value.
    pub fn try_call(&self, words: &[impl AsRef<[u8]>]) -> RedisResult<Value> {
        let mut connection = self.connection();
        connection.send_packed_command(&pack(words))?;
        receive(&mut connection)
    }

    pub fn value(&self, command: &str) -> Value {
        self.try_call(&command.split(' ').collect::<Vec<_>>()).unwrap()
    }

    pub fn call(&self, words: &[impl AsRef<[u8]>]) -> String {
        shown(&self.try_call(words).unwrap())
    }

    pub fn ask(&self, command: &str) -> String {
        shown(&self.value(command))
    }

    #[track_caller]
    pub fn ok(&self, command: &str) {
        assert_eq!(self.ask(command), "OK", "{command}");
    }

    #[track_caller]
    pub fn number(&self, command: &str) -> i64 {
        let reply = self.ask(command);
        reply.parse().unwrap_or_else(|_| panic!("{command}: {reply}"))
    }

    pub fn pipeline(&self, commands: impl IntoIterator<Item = String>) -> Vec<String> {
        let (mut commands, mut replies) = (commands.into_iter().peekable(), Vec::new());
        while commands.peek().is_some() {
            let batch: Vec<_> = commands.by_ref().take(500).collect();
            self.send(&batch);
            replies.extend(batch.iter().map(|_| shown(&self.receive())));
        }
        replies
    }

    /// Status and detail, or the error.
    pub fn check(&self, token: &str) -> String {
        self.call(&["JWT.CHECK", token])
    }

    /// The status, or the error's code word.
    pub fn status(&self, token: &str) -> String {
        self.check(token).split(' ').next().unwrap().into()
    }

    /// The same by `JWT.EXPLAIN`, from which the module learns no lead of the issuer's clock.
    pub fn explained(&self, token: &str) -> String {
        self.call(&["JWT.EXPLAIN", token]).split(' ').nth(1).unwrap().into()
    }

    #[track_caller]
    pub fn await_status(&self, token: &str, status: &str) {
        eventually(&format!("the token is {status}"), || self.status(token) == status);
    }

    /// The first word of a command's reply.
    pub fn word(&self, command: &str) -> String {
        self.ask(command).split(' ').next().unwrap().into()
    }

    /// A field of any section of `INFO`, or the empty string.
    pub fn info(&self, field: &str) -> String {
        let section = if field.starts_with("jwt_") { "jwt" } else { "default" };
        let info = self.call(&["INFO", section]);
        let value = info.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
        value.unwrap_or_default().into()
    }

    #[track_caller]
    pub fn count(&self, field: &str) -> i64 {
        self.info(field).parse().unwrap()
    }

    #[track_caller]
    pub fn await_info(&self, field: &str, value: &str) {
        eventually(&format!("{field}:{value}"), || self.info(field) == value);
    }

    /// Until the module has scanned the keyspace, and so relies on its filter.
    #[track_caller]
    pub fn await_scan(&self) {
        self.await_info("jwt_scanning", "0");
    }

    /// All but the ledgers, which tell of no one revocation.
    pub fn keys(&self) -> Vec<String> {
        let names = self.value("KEYS *").into_sequence().unwrap();
        let mut names: Vec<_> = names.iter().map(shown).collect();
        names.retain(|name| !name.starts_with("jwt-ledger:"));
        names.sort();
        names
    }

    /// Empties the selected database key by key. Unlike a flush, that is no loss.
    pub fn delete_all(&self) {
        for name in self.value("KEYS *").into_sequence().unwrap() {
            let Value::BulkString(name) = name else { panic!("no key's name: {name:?}") };
            self.call(&[&b"DEL"[..], &name]);
        }
    }

    /// On a connection that has subscribed to `jwt-events`.
    pub fn event(&self) -> serde_json::Value {
        serde_json::from_str(&shown(&self.receive().into_sequence().unwrap()[2])).unwrap()
    }
}

fn pack(words: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    let mut command = Cmd::new();
    for word in words {
        command.arg(word.as_ref());
    }
    command.get_packed_command()
}

/// Items are joined by spaces, and an error is its own text.
pub fn shown(value: &Value) -> String {
    let joined = |items: Vec<String>| items.join(" ");
    match value {
        Value::Nil => "nil".into(),
        Value::Okay => "OK".into(),
        Value::Int(number) => number.to_string(),
        Value::BulkString(bytes) => String::from_utf8_lossy(bytes).into(),
        Value::SimpleString(text) | Value::VerbatimString { text, .. } => text.clone(),
        Value::Array(items) | Value::Set(items) => joined(items.iter().map(shown).collect()),
        Value::Map(pairs) => {
            joined(pairs.iter().flat_map(|(name, value)| [shown(name), shown(value)]).collect())
        }
        Value::ServerError(error) => {
            format!("{} {}", error.code(), error.details().unwrap_or_default())
        }
        other => format!("{other:?}"),
    }
}

/// A map reply, in either protocol.
#[track_caller]
pub fn pairs(value: &Value) -> BTreeMap<String, Value> {
    let pairs = value.as_map_iter().unwrap_or_else(|| panic!("no map: {}", shown(value)));
    pairs.map(|(name, value)| (shown(name), value.clone())).collect()
}
