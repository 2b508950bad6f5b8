//! The rules of revocation. Nothing here writes, keeps state or reads a clock.
//!
//! [`stored`] reads what the keyspace holds on a token, and [`verdict`] judges it. Nearly all that
//! ends more than one token is a [`Cut`]. Each noun has a folder with its stored format and the
//! writes to it: [`token`], [`session`], [`subject`], [`cutoff`], [`ledger`] and [`audit`].
#![forbid(unsafe_code)]

pub mod audit;
mod cause;
mod cut;
pub mod cutoff;
mod ended;
mod entry;
mod error;
pub mod ledger;
mod no_effect;
pub mod session;
mod store;
mod stored;
pub mod subject;
pub mod token;
pub mod verdict;

pub use cause::Cause;
pub use cut::{Cut, TURNS_PER_MILLI, Turn};
pub use ended::{Ended, Reuse, ReuseEffect};
pub use entry::Entry;
pub use error::{Error, Unavailable};
pub use no_effect::NoEffect;
pub use store::change::{Change, Draft, Write};
pub use store::event::{Action, Event};
pub use store::keyspace::{Db, Extent, Fields, KeyChange, Keyspace, Store};
pub use store::names::{KeyName, Kind, Kinds, Naming, Scope, TokenPrefix, Topology};
pub use store::slot::Slot;
pub use stored::Stored;
