//! Every way in which a command can end without its answer, and how each is worded.

use std::fmt;

use super::cause::Cause;
use super::ended::Ended;
use super::no_effect::NoEffect;
use crate::base::text::quoted;
use crate::base::time::{Millis, seconds};
use crate::token::{BadProof, Fetch, NoKeys, Rejection, Status, Unverified};

#[derive(Clone, Debug, PartialEq)]
pub enum Error {
    /// The token is refused for what it says itself.
    Rejected(Rejection),
    /// The token is refused for what is stored against it.
    Ended(Ended),
    BadProof(BadProof),
    NoEffect(NoEffect),
    Unavailable(Unavailable),
    /// A hash of the module's holds something that the module would not have written.
    Damaged {
        name: String,
        field: &'static str,
    },

    /// What is wrong with an argument, or with a file that was to be read.
    Input(String),
    UnknownRealm {
        name: String,
    },
    NoLogoutAudience {
        realm: String,
    },
    NoSession {
        claim: String,
    },
    /// In a cluster, a session lives in its subject's slot.
    SessionWithoutSubject {
        claim: String,
    },
    /// Both in Unix seconds.
    CutoffInTheFuture {
        before: i64,
        latest: i64,
    },
    TooManyCutoffClaims {
        names: Vec<String>,
    },
    UnusedRealm,
    /// Argument 1 is something else than `*`, or in a cluster than a hash tag.
    WrongSweepRoute {
        is_cluster: bool,
    },
    ExpiryInThePast {
        exp: Millis,
    },

    NoId {
        claim: String,
    },
    TokenOutlivesEntry {
        has_iat: bool,
    },
    ExpiryBeyondMaxTtl {
        exp: Millis,
        max_ttl: i64,
    },
    Full {
        max_entries: usize,
    },
    OutOfMemory,
    /// The command was routed to another slot than that of this tag.
    WrongSlot {
        tag: String,
    },
    SlotIsMoving,
    /// The write is in force here, and a replica may lack it.
    Unconfirmed,
    NoHash {
        name: String,
    },
    /// The server's own error, with its own code word.
    Server(String),
}

/// Why this node cannot decide.
#[derive(Clone, Debug, PartialEq)]
pub enum Unavailable {
    NoKeys(NoKeys),
    Evicting { policy: String },
    ClusterReplica,
    LinkDown,
    UntaggedKeys { count: usize },
    BecameReplica,
    BeganToLoad,
}

impl Error {
    /// What `WITHCAUSE` adds to a verdict.
    pub fn cause(&self) -> Option<Cause> {
        match self {
            Self::Ended(ended) => ended.cause(),
            Self::BadProof(BadProof::Unbound | BadProof::OtherKey) => Some(Cause::OtherKey),
            Self::Rejected(rejection) => rejection.fetch().map(|fetch| match fetch {
                Fetch::UnderWay => Cause::Fetching,
                Fetch::PutOff => Cause::FetchPutOff,
            }),
            _ => None,
        }
    }

    /// The status and detail, if this is a verdict on a token rather than a failure to reach one.
    pub fn verdict(&self) -> Option<(Status, String)> {
        match self {
            Self::Rejected(rejection) => Some((rejection.status(), rejection.to_string())),
            Self::Ended(ended) => Some((ended.status(), ended.to_string())),
            Self::BadProof(why) => Some((Status::BadProof, why.to_string())),
            _ => None,
        }
    }
}

/// The code word comes first.
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Rejected(why) => match why.fetch() {
                Some(Fetch::UnderWay) => write!(f, "JWTFETCHING {why}"),
                Some(Fetch::PutOff) => write!(f, "JWTFETCHPUTOFF {why}"),
                None => write!(f, "JWTINVALID {}: {why}", why.status().name()),
            },
            Self::Ended(why) => write!(f, "JWTINVALID {}: {why}", why.status().name()),
            Self::BadProof(why) => write!(f, "JWTINVALID {}: {why}", Status::BadProof.name()),
            Self::NoEffect(why) => write!(f, "JWTNOEFFECT {why}"),
            Self::Unavailable(why) => write!(f, "JWTUNAVAILABLE {why}"),
            Self::Damaged { name, field } => {
                write!(
                    f,
                    "JWTDAMAGED the {field} in {} cannot be read: mend it with HSET",
                    quoted(name)
                )
            }
            Self::Input(why) => write!(f, "ERR {why}"),
            Self::UnknownRealm { name } => {
                write!(f, "ERR there is no realm {} in realms-file", quoted(name))
            }
            Self::NoLogoutAudience { realm } => {
                write!(
                    f,
                    "JWTNOLOGOUT set logout-audience of realm {realm} to the application's client id"
                )
            }
            Self::NoSession { claim } => {
                write!(f, "JWTNOSESSION the token lacks the session-claim {}", quoted(claim))
            }
            Self::SessionWithoutSubject { claim } => write!(
                f,
                "JWTNOSESSION in a cluster, a token without the subject-claim {} cannot end a session",
                quoted(claim)
            ),
            Self::CutoffInTheFuture { before, latest } => write!(
                f,
                "ERR BEFORE {before} is after {latest}, which is a minute plus leeway ahead: it \
                 counts unix seconds, and may be left out"
            ),
            Self::TooManyCutoffClaims { names } => write!(
                f,
                "ERR a realm takes cutoffs on {} claim names at most, and has them on {}",
                names.len(),
                quoted(&names.join(", "))
            ),
            Self::UnusedRealm => f.write_str(
                "ERR the realm default has no keys, so this would end nothing: name the tokens' \
                 realm with REALM, or for a cutoff or a block all with REALM *",
            ),
            Self::WrongSweepRoute { is_cluster } => {
                let cure = match is_cluster {
                    true => "in a cluster send a {tag} for each slot, as redis-jwt does",
                    false => "on a single server send * as argument 1",
                };
                write!(f, "ERR {cure}; to end one user's tokens, use JWT.BUMPVER")
            }
            Self::ExpiryInThePast { exp } => write!(f, "ERR EXAT {} is in the past", seconds(*exp)),
            Self::NoId { claim } => write!(
                f,
                "JWTNOID the token lacks the id-claim {}, and require-id is yes",
                quoted(claim)
            ),
            Self::TokenOutlivesEntry { has_iat } => {
                // A bump ends only what was issued before it.
                let (cause, cure) = match has_iat {
                    true => ("its iat is far ahead", "JWT.BAN"),
                    false => ("it has no iat and a far exp", "JWT.BUMPVER"),
                };
                write!(
                    f,
                    "JWTLIFETIME the token could be accepted after its entry has ended, since \
                     {cause}: raise max-ttl, or use {cure}"
                )
            }
            Self::ExpiryBeyondMaxTtl { exp, max_ttl } => write!(
                f,
                "JWTLIFETIME EXAT {} is beyond max-ttl ({max_ttl} s): it counts unix seconds, and \
                 may be left out",
                seconds(*exp)
            ),
            Self::Full { max_entries } => write!(
                f,
                "JWTFULL max-entries ({max_entries}) is reached: raise it, or use JWT.BUMPVER"
            ),
            Self::OutOfMemory => {
                f.write_str("OOM command not allowed when used memory > 'maxmemory'.")
            }
            Self::WrongSlot { tag } => {
                write!(f, "JWTSLOT in a cluster, send this token behind the hash tag {{{tag}}}")
            }
            Self::SlotIsMoving => f.write_str("TRYAGAIN the subject's slot is being moved"),
            Self::Unconfirmed => f.write_str(
                "JWTUNCONFIRMED this is in force here, but a replica has not confirmed it, so a \
                 failover could lose it: send it again",
            ),
            Self::NoHash { name } => write!(f, "WRONGTYPE the key {} is not a hash", quoted(name)),
            Self::Server(error) => f.write_str(error),
        }
    }
}

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NoKeys(why) => why.fmt(f),
            Self::Evicting { policy } => write!(
                f,
                "maxmemory-policy {policy} can delete revocations: set it to noeviction, or accept \
                 that with jwt.allow-eviction yes"
            ),
            Self::ClusterReplica => f.write_str(
                "a cluster replica cannot know that it has all revocations: ask the primary",
            ),
            Self::UntaggedKeys { count } => write!(
                f,
                "this cluster node holds entries without a hash tag ({count} so far), which came \
                 from a single server and which no check finds: revoke their tokens again, as \
                 \"Moving to a cluster\" in the manual says, and then delete them"
            ),
            Self::LinkDown => f.write_str(
                "this replica's link to its primary is down, so it may lack revocations: ask the \
                 primary",
            ),
            Self::BecameReplica => f.write_str("the server became a replica during the check"),
            Self::BeganToLoad => f.write_str("the server began to load during the check"),
        }
    }
}

impl From<Rejection> for Error {
    fn from(rejection: Rejection) -> Self {
        Self::Rejected(rejection)
    }
}

impl From<Ended> for Error {
    fn from(ended: Ended) -> Self {
        Self::Ended(ended)
    }
}

impl From<BadProof> for Error {
    fn from(why: BadProof) -> Self {
        Self::BadProof(why)
    }
}

impl From<NoEffect> for Error {
    fn from(why: NoEffect) -> Self {
        Self::NoEffect(why)
    }
}

impl From<Unavailable> for Error {
    fn from(unavailable: Unavailable) -> Self {
        Self::Unavailable(unavailable)
    }
}

impl From<Unverified> for Error {
    fn from(unverified: Unverified) -> Self {
        match unverified {
            Unverified::Rejected(rejection) => rejection.into(),
            Unverified::NoKeys(why) => Unavailable::NoKeys(why).into(),
        }
    }
}
