//! What the module keeps beside its verdicts: the memo, the events and the count of entries.

use super::Outcome;
use crate::model::history::DEMANDS;
use crate::model::run::Seen;
use crate::model::step::{Demand, Incident, SubjectVerb, TokenVerb, Verb};
use crate::model::system::{NO_EFFECT, System, is_error};
use crate::model::watch::{Watch, Watched};

pub fn the_memo_only_saves_work(seen: &Seen, watch: &Watch) -> Outcome {
    for (place, Watched { token, after, .. }) in watch.tokens.iter().enumerate() {
        let checked = seen.system.ask(token, TokenVerb::Check(vec![Demand::Bound]));
        ensure!(checked == *after, "CHECK says {checked}, and EXPLAIN {after}: {token:?}");
        if place == seen.number % 4 {
            // The demands come round again, and there are more of them than a token remembers.
            let first = seen.number / 8 % DEMANDS.len();
            let demands: Vec<_> = DEMANDS[first..].iter().take(1 + place % 2).copied().collect();
            let explained = seen.system.ask(token, TokenVerb::Explain(demands.clone()));
            for _ in 0..2 {
                let checked = seen.system.ask(token, TokenVerb::Check(demands.clone()));
                ensure!(
                    checked == explained,
                    "CHECK says {checked}, and EXPLAIN {explained}: {token:?} with {demands:?}"
                );
            }
        }
    }
    Ok(())
}

pub fn reads_and_refusals_write_nothing(seen: &Seen, _: &Watch) -> Outcome {
    use SubjectVerb::{EndSession, GetVersion, History, IsBanned, Sessions, StartSession};
    use TokenVerb::{Check, Consume, Explain, IsRevoked, Logout, Prove};
    let may_write = match seen.verb() {
        None => true,
        _ if is_error(&seen.answer) => false,
        Some(Verb::Token(_, Check(_) | Explain(_) | IsRevoked) | Verb::Health) => false,
        Some(Verb::Subject(_, GetVersion | IsBanned | Sessions | History(_))) => false,
        Some(Verb::Token(_, Consume(..))) => matches!(seen.status(), "valid" | "reused"),
        Some(Verb::Token(_, Prove { .. })) => seen.status() == "valid",
        Some(Verb::Token(_, Logout)) if seen.answer == NO_EFFECT => true,
        Some(
            Verb::Unblock { .. }
            | Verb::Token(_, Logout)
            | Verb::Subject(_, EndSession { owned: true, .. }),
        ) => seen.answer == "1",
        Some(Verb::Subject(_, StartSession(session, login))) => {
            let may_be_over = login.lifetime.is_some() && seen.was_listed(session);
            seen.status() == "started" || (seen.status() == "revoked" && may_be_over)
        }
        Some(_) => true,
    };
    ensure!(may_write || !seen.has_written, "a read or a refusal has written");
    ensure!(
        may_write || seen.events.is_empty(),
        "a read or a refusal has published {:?}",
        seen.events
    );
    Ok(())
}

pub fn whatever_ends_a_token_is_published(seen: &Seen, watch: &Watch) -> Outcome {
    let is_silent = seen.command().is_some() && seen.events.is_empty();
    let ended = watch.tokens.iter().find(|watched| watched.was_logged_out());
    ensure!(!is_silent || ended.is_none(), "no event tells of the end of {ended:?}");
    Ok(())
}

pub fn the_entry_count_is_right(system: &mut dyn System) -> Outcome {
    let mut names = system.keys();
    if !system.world().is_cluster {
        system.happen(&Incident::SelectOtherDb);
        names.extend(system.keys());
    }
    let stored = names.iter().filter(|name| name.starts_with("jwt-blacklist")).count();
    let counted = system.entries();
    ensure!(counted == stored, "jwt_entries is {counted}, and {stored} are stored");
    Ok(())
}
