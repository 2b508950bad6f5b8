//! Every way in which a command can end without its answer.

use std::fmt;

use crate::token::{Rejection, Unverified};

#[derive(Clone, Debug, PartialEq)]
pub enum Error {
    /// The token is refused. `JWT.CHECK` and `JWT.CONSUME` turn this into an ordinary reply.
    Rejected(Rejection),
    /// The arguments make no sense.
    Misuse(String),
    /// `require-id` is on, and the token has no id.
    NoId(String),
    /// The entry would end while the token could still be accepted.
    Lifetime(String),
    /// `max-entries` is reached.
    Full(String),
    /// The command was routed to another slot than the token's.
    Slot(String),
    /// There are no keys, or revocations cannot be trusted.
    Unavailable(String),
    /// The slot is being moved.
    TryAgain,
    /// A subject's key is no hash.
    WrongType(String),
    /// The server's own error, with its own code word.
    Server(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Rejected(Rejection { status, detail }) => {
                write!(f, "JWTINVALID {}: {detail}", status.name())
            }
            Self::Misuse(why) => write!(f, "ERR {why}"),
            Self::NoId(why) => write!(f, "JWTNOID {why}"),
            Self::Lifetime(why) => write!(f, "JWTLIFETIME {why}"),
            Self::Full(why) => write!(f, "JWTFULL {why}"),
            Self::Slot(why) => write!(f, "JWTSLOT {why}"),
            Self::Unavailable(why) => write!(f, "JWTUNAVAILABLE {why}"),
            Self::TryAgain => f.write_str("TRYAGAIN the subject's slot is being moved"),
            Self::WrongType(why) => write!(f, "WRONGTYPE {why}"),
            Self::Server(error) => f.write_str(error),
        }
    }
}

impl From<Rejection> for Error {
    fn from(rejection: Rejection) -> Self {
        Self::Rejected(rejection)
    }
}

impl From<Unverified> for Error {
    fn from(unverified: Unverified) -> Self {
        match unverified {
            Unverified::Rejected(rejection) => Self::Rejected(rejection),
            Unverified::NoKeys(cure) => Self::Unavailable(cure),
        }
    }
}
