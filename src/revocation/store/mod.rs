//! How the rules see the keyspace: the names of its keys, what can be read, and a change to it.

pub mod change;
pub mod event;
pub mod keyspace;
pub mod names;
pub mod slot;
