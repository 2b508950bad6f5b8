//! What must hold after every step, in a user's words. Each property is one function.

/// Fails the property with this message.
macro_rules! ensure {
    ($holds:expr, $($message:tt)*) => {
        let holds: bool = $holds;
        if !holds {
            return Err(format!($($message)*));
        }
    };
}

mod bookkeeping;
mod endings;
mod proofs;
mod sessions;

pub use bookkeeping::the_entry_count_is_right;
pub use sessions::fresh_token;

use super::run::Seen;
use super::watch::Watch;

type Outcome = Result<(), String>;
type Property = fn(&Seen, &Watch) -> Outcome;

/// These also hold across writes by hand, shared ids, changed lifetimes and a clock that steps back.
pub const ALWAYS: &[Property] = &[
    bookkeeping::the_memo_only_saves_work,
    bookkeeping::reads_and_refusals_write_nothing,
    bookkeeping::whatever_ends_a_token_is_published,
    endings::an_ending_does_no_less_than_it_would_alone,
    endings::a_block_refuses_later_tokens_until_it_is_lifted,
    proofs::a_proof_lets_in_a_good_token_once,
    sessions::a_started_session_is_listed_and_its_token_is_valid,
    sessions::dead_sessions_refuse_no_login,
    sessions::a_listed_session_has_valid_tokens,
];

pub const IN_ORDERLY_WORLDS: &[Property] = &[
    endings::what_has_ended_is_never_valid_again,
    endings::nobody_else_is_logged_out,
    endings::a_dead_token_ends_no_later_login,
    sessions::a_login_brings_no_older_token_back,
    sessions::a_session_that_leaves_the_list_has_ended,
];
