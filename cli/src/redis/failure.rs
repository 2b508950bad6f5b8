//! Why a command got no answer. Its text names the node, and holds no token and no password.

use std::fmt;

use redis::{RedisError, ServerError};

#[derive(Clone, Debug)]
pub struct Failure {
    pub node: String,
    /// The first word of the server's error. `None` if the server was not reached.
    pub code: Option<String>,
    pub message: String,
}

impl Failure {
    pub fn new(node: impl fmt::Display, message: impl fmt::Display) -> Self {
        Self { node: node.to_string(), code: None, message: message.to_string() }
    }

    pub(super) fn of_reply(node: impl fmt::Display, error: &ServerError) -> Self {
        let message = error.details().unwrap_or_default();
        // Redis quotes the command's arguments in the first two errors, and a token may be among them.
        let message = match error.code() {
            "ERR" if message.starts_with("unknown command") => {
                "unknown command: is the module loaded there?"
            }
            "NOPERM" if message.contains(" access ") => "the user may not read keys: give it %R~*",
            "NOAUTH" => {
                "the server wants a password: put it into the URL, as redis://:password@host"
            }
            _ => message,
        };
        Self { code: Some(error.code().into()), ..Self::new(node, message) }
    }

    pub(super) fn of_connection(node: impl fmt::Display, error: &RedisError) -> Self {
        match error.kind() {
            redis::ErrorKind::AuthenticationFailed => Self {
                code: Some("WRONGPASS".into()),
                ..Self::new(node, "the server refused the user or the password")
            },
            _ => Self::new(node, error),
        }
    }

    pub fn has_code(&self, code: &str) -> bool {
        self.code.as_deref() == Some(code)
    }

    /// The node is no longer the primary, or has lost touch with a replica that may be.
    pub fn suggests_failover(&self) -> bool {
        ["JWTUNCONFIRMED", "READONLY", "UNBLOCKED"].iter().any(|code| self.has_code(code))
    }

    pub fn is_moving_slot(&self) -> bool {
        self.has_code("ASK") || self.has_code("TRYAGAIN")
    }

    /// Whether the same command may succeed in a moment, here or on another node.
    pub fn may_pass(&self) -> bool {
        let passing = ["BUSY", "CLUSTERDOWN", "LOADING", "MASTERDOWN", "MOVED", "NOREPLICAS"];
        self.suggests_failover()
            || self.is_moving_slot()
            || self.code.as_deref().is_none_or(|code| passing.contains(&code))
    }

    /// The error's text, without the node's name.
    pub fn cause(&self) -> String {
        match &self.code {
            Some(code) => format!("{code} {}", self.message),
            None => self.message.clone(),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.node, self.cause())
    }
}

impl std::error::Error for Failure {}
