//! Checking and spending a token in one step, with reuse detection (RFC 9700 section 4.14.2).

use super::admission::Prepared;
use super::check::standing;
use super::decision::Standing;
use super::entries::lengthen;
use super::event::Action;
use super::subjects::Bump;
use super::tracker::Suspects;
use super::{Admitted, Counter, Engine, Entry, Error, Store};
use crate::base::setting::words;
use crate::base::time::{Millis, seconds};
use crate::token::{Demand, Status};

/// What a replay ends.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum OnReuse {
    None,
    #[default]
    Session,
    Subject,
}

words!(OnReuse { "NONE" => Self::None, "SESSION" => Self::Session, "SUBJECT" => Self::Subject });

#[derive(Clone, Copy, Debug, Default)]
pub struct Consumption {
    pub grace: Millis,
    pub on_reuse: OnReuse,
}

impl Engine {
    /// `Ok` means valid.
    pub fn consume(
        &self,
        store: &impl Store,
        admitted: &Admitted,
        demands: &[Demand],
        how: Consumption,
    ) -> Result<(), Error> {
        let (token, name) = (&*admitted.token, &admitted.token.names.entry);
        let now = self.check_in_itself(store, admitted, demands)?;
        let entry = store.entry(name.as_bytes());
        let consumed = entry.and_then(|entry| Some((entry, entry.consumed_at?)));
        let standing = standing(store, &token.names, Suspects::ALL, |_| {})?;
        token
            .case(Standing { has_entry: entry.is_some() && consumed.is_none(), ..standing }, now)
            .decide()?;
        token.check_still_in_time(store)?;
        let ends = token.entry_end(now)?;

        match consumed {
            None => {
                self.make_room(store, &token.realm.name)?;
                store.set(name, &Entry::consumed(now), Some(ends))?;
                self.stats.count(Counter::Revocations);
                admitted.about().announce(store, Action::Consume);
            }
            Some((entry, at)) => {
                // Two tokens can share an id, and this one may live longer than the first.
                if !entry.lasts_until(ends) {
                    lengthen(store, name, &Entry::consumed(at), ends)?;
                }
                // The distance, so that a clock which steps back grants no endless grace.
                if now.abs_diff(at) >= how.grace.unsigned_abs() {
                    let harm = self.answer_reuse(store, token, how.on_reuse, entry, ends)?;
                    admitted.about().announce(store, Action::Reuse);
                    let detail =
                        format!("the token was consumed at {}, outside GRACE{harm}", seconds(at));
                    return Err(Status::Reused.because(detail).into());
                }
            }
        }
        self.warn_of_limits(store, token, now);
        Ok(())
    }

    /// Returns the end of the sentence that reports the reuse.
    fn answer_reuse(
        &self,
        store: &impl Store,
        token: &Prepared,
        on_reuse: OnReuse,
        entry: Entry,
        ends: Millis,
    ) -> Result<&'static str, Error> {
        let harm = match (on_reuse, &token.names.subject, &token.names.session) {
            (OnReuse::Subject, Some(subject), _) => {
                Bump::plan(store, subject)?.write(store, None)?;
                ", so all of its subject's tokens are ended"
            }
            (OnReuse::Session | OnReuse::Subject, _, Some(session)) => {
                self.write_session_entry(store, session, token, store.now())?;
                ", so its session is ended"
            }
            _ => return Ok(""),
        };
        // From now on the token is plainly revoked, so a thief cannot keep logging the user out.
        self.write_entry(store, &token.names.entry, Some(entry), ends)?;
        Ok(harm)
    }
}
