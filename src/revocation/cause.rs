//! What `WITHCAUSE` tells an application of a token that is revoked, or whose key is unknown.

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
    /// It is from before a loss, in which its revocation may have gone.
    Lost,
    /// The token's key is unknown, and a fetch that may bring it is under way.
    Fetching,
    FetchPutOff,
}

words!(Cause {
    "token" => Self::Token,
    "session" => Self::Session,
    "replaced" => Self::Replaced,
    "idle" => Self::Idle,
    "lifetime" => Self::Lifetime,
    "cutoff" => Self::Cutoff,
    "lost" => Self::Lost,
    "fetching" => Self::Fetching,
    "fetch-put-off" => Self::FetchPutOff,
});
