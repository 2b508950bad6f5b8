//! Faults in Valkey releases that any module like this one brings out.

use crate::host::{Context, Level, log};

/// These never run a pipelined command whose end arrives while the client is blocked.
pub(super) fn hangs_blocked_pipelines(context: &Context) -> bool {
    context.valkey_version().is_some_and(|own| own.starts_with("9.0.") || own.starts_with("9.1."))
}

pub(super) fn warn_of_faults(context: &Context, workers: usize) {
    if hangs_blocked_pipelines(context) {
        let fault =
            "Valkey 9.0 and 9.1 can leave a pipeline unanswered after it waited for a worker";
        match workers {
            0 => log(Level::Notice, &format!("workers is 0, since {fault}")),
            _ => log(Level::Warning, &format!("{fault}: set jwt.workers 0 if clients pipeline")),
        }
    }
    if context.valkey_version().is_some_and(|own| own == "9.1.0") {
        log(
            Level::Warning,
            "with any module that follows keys, Valkey 9.1.0 runs and replicates MOVE and \
             COPY ... DB wrongly: deny them, or use 9.1.1 or later",
        );
    }
}
