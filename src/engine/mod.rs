//! Joins the parts below it: admits a token, looks it up, and applies a command's change. It works
//! on a [`Server`], which is Redis in production and a map with a hand-set clock in tests.
#![forbid(unsafe_code)]

mod admission;
mod advice;
mod apply;
mod audit;
mod books;
mod events;
pub mod explain;
mod habits;
mod lookup;
pub mod prove;
pub mod read;
mod room;
mod scan;
mod server;
mod settings;
mod state;
mod stats;
pub mod sweep;
pub mod write;

pub use admission::{Admitted, TokenArgument, Verification};
pub use apply::Note;
pub use audit::trim_audit;
pub use books::work_on_ledgers;
pub use habits::Leads;
pub use lookup::Subject;
pub use room::work_on_entries;
pub use scan::ScanOrder;
pub use server::{Node, Server};
pub use settings::{ServerSettings, WhenFull};
pub use state::Engine;
pub use stats::Counter;
