//! Faults in Valkey releases that any module like this one brings out.

use crate::host::{Context, Level, log};

/// `None` on Redis.
fn release(context: &Context) -> Option<Vec<u32>> {
    Some(context.valkey_version()?.split('.').map_while(|part| part.parse().ok()).collect())
}

/// These never run a pipelined command whose end arrives while the client is blocked.
pub(super) fn hangs_blocked_pipelines(context: &Context) -> bool {
    matches!(release(context).as_deref(), Some([9, 0 | 1, ..]))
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
    // The fault came with a fix that went into older release lines too.
    if release(context).is_some_and(|numbers| numbers < vec![9, 1, 1]) {
        log(
            Level::Warning,
            "with any module that follows keys, Valkey before 9.1.1 can run and replicate MOVE and \
             COPY ... DB wrongly: deny them, or upgrade",
        );
    }
}
