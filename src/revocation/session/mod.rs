//! Sessions: one login, and all tokens that carry its id.
//!
//! Any session can be ended, and then has an entry. One that `JWT.STARTSESSION` began is also on
//! its subject's list, which gives it timeouts and lets the subject's sessions be counted.
//!
//! ```text
//!             start            a timeout, or a cut that covers its last activity
//!  unlisted ────────► listed ─────────────────────────────────────────► ended, still listed
//!     │                 │  ▲                                                  │
//!     │ ended           │  └─ start again, under `unique-sessions no`         │ the next login
//!     ▼                 ▼                    │                                ▼
//!     └───────────────► ended, with an entry ┴◄───────────────────────────────┘
//! ```
//!
//! [`end_of`] says whether a session has ended, to a token's verdict and to the list alike. Time and
//! cutoffs end a session without a write, so it stays listed until the next login gives it an entry.
//! The list lasts as long as that entry would, so there is no moment at which neither speaks.
//!
//! The list holds no claims. So a cutoff on a claim makes a session *doubtful*: its tokens are
//! judged one by one, and it stands in no login's way.

mod end;
mod list;
mod logout;
mod start;

pub(super) use end::{end_by_token, end_listed, end_login, end_so_far, session_of};
pub use end::{end_others, end_session};
pub(super) use list::{LISTING, OTHERS, Others};
pub use list::{Listed, Listing, live_sessions};
pub use logout::logout;
pub(super) use start::note_activity;
pub use start::{LoginReply, LoginStatus, MAX_SESSIONS, Start, WhenFull, start};

use super::cause::Cause;
use super::cut::{Cut, Source};
use super::entry::{End, Entry};
use crate::base::time::Millis;

/// The end of a whole session, or `None` while it is live. `cutoffs` are those on all tokens.
pub(super) fn end_of(
    listing: Option<Listing>,
    entry: Option<Entry>,
    cutoffs: &[Cut],
    now: Millis,
) -> Option<End> {
    entry.and_then(Entry::end).or_else(|| {
        let listing = listing?;
        // A logout token that names no subject cannot reach the list, and leaves only this.
        let by_entry = entry.and_then(cut_of);
        let covering = cutoffs.iter().chain(&by_entry).filter(|cut| cut.covers(listing.birth()));
        let by_cuts = covering.map(|cut| listing.end(cut.source.cause(), cut.struck_at()));
        let by_timeout = Some(listing.timeout()).filter(|end| end.at <= now);
        by_cuts.chain(by_timeout).min_by_key(|end| end.at)
    })
}

/// What a session's entry ends by the time of issue alone.
pub(super) fn cut_of(entry: Entry) -> Option<Cut> {
    Some(Cut::new(entry.issued_up_to()?, Source::Session(Cause::Session)))
}
