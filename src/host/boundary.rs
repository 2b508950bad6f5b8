//! A panic that reached the server would kill it. Every entry point runs inside [`guard`].

use std::panic::{self, AssertUnwindSafe};

use super::{Level, log};

pub(super) const INTERNAL_ERROR: &str =
    "an internal error of the jwt module, which the log locates";

/// `None` if `work` panicked.
pub(super) fn guard<T>(work: impl FnOnce() -> T) -> Option<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).ok()
}

/// The message is left out, since it could quote a token.
pub(super) fn log_panics() {
    panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        log(Level::Warning, &format!("internal error at {place}: please report it"));
    }));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_stops_here() {
        assert_eq!(guard(|| 1), Some(1));
        assert_eq!(guard(|| -> u8 { panic!("on purpose") }), None);
    }
}
