//! What a token says for itself: its form, its signature, its claims and its times.
#![forbid(unsafe_code)]

mod cache;
mod claim_names;
mod claims;
mod demands;
mod jws;
mod kind;
mod missing_key;
mod no_keys;
mod payload;
mod proof;
mod purpose;
mod realm;
mod realms;
mod realms_file;
mod rejection;
mod rules;
mod settings;
mod status;
mod times;

pub use cache::{Cache, Cached, prefetch};
pub use claim_names::ClaimNames;
pub use claims::{Claims, Version};
pub use demands::{Demand, check_kind, check_rights};
pub use jws::{Jws, LastHeader, Presented};
pub use kind::Use;
pub use no_keys::NoKeys;
pub use proof::{BadProof, Proof, Request};
pub use realm::{Realm, Unverified, Verified};
pub use realms::{DEFAULT_REALM, RealmChoice, Realms};
pub use realms_file::{load_realms, parse_realms};
pub use rejection::{Fetch, Rejection};
pub use rules::TRUST_RULES;
pub use settings::{LongLived, RealmSettings};
pub use status::Status;
pub use times::Times;
