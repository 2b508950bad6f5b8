//! A Redis module that verifies and revokes JSON Web Tokens.
//!
//! # Threads
//!
//! All state is touched under the server's lock alone, which in practice means on its main
//! thread. Other threads get owned values and hand owned values back: they verify signatures,
//! fetch key URLs and free large structures. None of them decides on a token or sees the keyspace,
//! and the main thread waits for none of them.
//!
//! # Map
//!
//! Imports point down this list.
//!
//! | | |
//! |---|---|
//! | `commands` | arguments in, reply out, and each command's metadata |
//! | `module` | load and unload, settings, key events, scans, `INFO`, the real keyspace |
//! | `host` | safe wrappers over the Redis API: all the `unsafe`, and the panic boundary |
//! | `background` | threads, and no Redis |
//! | [`engine`] | admits a token, looks it up, applies a change |
//! | [`capacity`] | the count of entries and their expiries, for `max-entries` |
//! | [`memo`] | what only saves work: remembered verdicts, and the Bloom filter |
//! | [`revocation`] | pure rules: the kinds of key, the verdict, the change that a command makes |
//! | [`token`] | parsing, claim rules, realms, the cache of verified tokens |
//! | [`keys`] | key files, key sets and signatures |
//! | [`base`] | JSON objects, settings, text and time |
//!
//! The last seven are public for the tests and fuzzers only. The commands are the interface.
#![deny(unsafe_code)]

mod background;
pub mod base;
pub mod capacity;
mod commands;
pub mod engine;
mod host;
pub mod keys;
pub mod memo;
mod module;
pub mod revocation;
pub mod token;

host::export!(module::Jwt, commands::register);
