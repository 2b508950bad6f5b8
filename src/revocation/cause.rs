//! What `WITHCAUSE` tells an application beyond a status.

use crate::base::setting::words;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    Token,
    Session,
    /// Another login took its session's place.
    Replaced,
    Idle,
    Lifetime,
    Cutoff,
    Blocked,
    /// It is from before a loss, in which its revocation may have gone.
    Lost,
    /// The token's key is unknown, and a fetch that may bring it is under way.
    Fetching,
    FetchPutOff,
    /// The token is not bound to its proof's key.
    OtherKey,
}

words!(Cause {
    "token" => Self::Token,
    "session" => Self::Session,
    "replaced" => Self::Replaced,
    "idle" => Self::Idle,
    "lifetime" => Self::Lifetime,
    "cutoff" => Self::Cutoff,
    "blocked" => Self::Blocked,
    "other-key" => Self::OtherKey,
    "lost" => Self::Lost,
    "fetching" => Self::Fetching,
    "fetch-put-off" => Self::FetchPutOff,
});
