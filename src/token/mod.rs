//! What a token says for itself: its form, its signature, its claims and its times.
#![forbid(unsafe_code)]

mod cache;
mod claims;
mod jws;
mod logout;
mod realm;
mod realms;
mod realms_file;
mod rules;
mod settings;
mod status;
mod times;

pub use cache::{Cache, Cached, prefetch};
pub use claims::{Claims, Version};
pub use jws::{Jws, Presented};
pub use realm::{Realm, Unverified, Verified};
pub use realms::{DEFAULT_REALM, RealmChoice, Realms};
pub use realms_file::parse_realms;
pub use rules::Demand;
pub use settings::{LongLived, RealmSettings};
pub use status::{Rejection, Status};
pub use times::Times;
