//! What every layer shares: JSON objects, settings, text and time.
#![forbid(unsafe_code)]

pub mod json;
pub mod setting;
pub mod text;
pub mod time;
