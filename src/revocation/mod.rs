//! What is remembered against a token, and the decision on it. Everything here works on a
//! [`Store`], which is Redis in production and a map with a hand-set clock in tests.
#![forbid(unsafe_code)]

mod admission;
mod capacity;
mod check;
mod consume;
mod decision;
mod engine;
mod entries;
mod error;
mod event;
mod explain;
mod lifetime;
mod names;
mod record;
mod settings;
mod slot;
mod stats;
mod store;
mod subjects;
mod tracker;

pub use admission::{Admitted, TokenArgument, Verification};
pub use consume::{Consumption, OnReuse};
pub use engine::{Discard, Engine, Topology};
pub use error::Error;
pub use explain::Explanation;
pub use record::RECORD_FIELDS;
pub use settings::{ServerSettings, WhenFull};
pub use stats::Counter;
pub use store::{Db, Entry, RawRecord, Store};
pub use subjects::Subject;
pub use tracker::{KeyChange, ScanOrder, Tracker};
