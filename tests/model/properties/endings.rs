//! An ending ends what its sender means, for good, and nothing else.

use std::rc::Rc;

use super::{Outcome, fresh_token};
use crate::model::intent::Intent;
use crate::model::run::Seen;
use crate::model::step::{Along, Incident, Step, SubjectVerb, Token, TokenVerb, Verb};
use crate::model::system::{System, is_ended, is_error, is_valid};
use crate::model::watch::{Watch, Watched};

pub fn what_has_ended_is_never_valid_again(seen: &Seen, watch: &Watch) -> Outcome {
    for watched in watch.tokens.iter().filter(|watched| watched.ended_by.is_some()) {
        ensure!(!is_valid(&watched.after), "a token that should have ended is valid: {watched:?}");
        seen.reach("stayed-ended");
    }
    Ok(())
}

/// Nor does a restart, a scan or a setting end anything. Time may.
pub fn nobody_else_is_logged_out(seen: &Seen, watch: &Watch) -> Outcome {
    if matches!(seen.step, Step::Happen(Incident::Wait { .. })) {
        return Ok(());
    }
    for watched in watch.tokens.iter().filter(|watched| watched.intent == Intent::Spares) {
        let is_hit = is_valid(&watched.before) && is_ended(&watched.after);
        ensure!(!is_hit, "a bystander is logged out: {watched:?}");
    }
    Ok(())
}

/// Whatever was sent before, and so also if this is a repetition.
pub fn an_ending_does_no_less_than_it_would_alone(seen: &Seen, watch: &Watch) -> Outcome {
    use SubjectVerb::{Ban, Bump, EndOthers, EndSession, Forget, RevokeId};
    let Some(command) = seen.command().filter(|_| !is_error(&seen.answer)) else { return Ok(()) };
    let is_ending = match &command.verb {
        // Where the clock steps back, a past BEFORE does not say which logins came after it.
        Verb::RevokeAll { before, .. } => {
            seen.system.world().is_orderly || before.is_none_or(|at| at >= seen.sent_at / 1000)
        }
        Verb::Block { .. } => true,
        Verb::Subject(_, verb) => matches!(
            verb,
            RevokeId { .. } | EndSession { .. } | Bump | Ban(_) | EndOthers(_) | Forget
        ),
        // A dead token is meant to end less, and a logout token that is replayed nothing.
        Verb::Token(token, TokenVerb::Revoke(along)) => {
            *along == Along::Nothing || watch.find(token).is_some_and(|sent| is_valid(&sent.before))
        }
        Verb::Token(_, TokenVerb::Logout) => seen.answer == "1",
        _ => false,
    };
    if !is_ending {
        return Ok(());
    }
    let mut blank = seen.blank.borrow_mut();
    blank.start_afresh_at(seen.sent_at);
    // The lead can take a past BEFORE beyond a later login, which only its listing spares.
    let meant = match command.verb {
        Verb::RevokeAll { before: Some(at), .. } if at < seen.sent_at / 1000 => at,
        _ => i64::MAX,
    };
    let mut survivors: Vec<_> =
        watch.tokens.iter().filter(|watched| watched.token.iat <= Some(meant)).collect();
    survivors
        .retain(|watched| is_valid(&watched.after) && is_valid(&blank.verdict(&watched.token)));
    blank.send(command);
    for watched in survivors {
        let alone = blank.verdict(&watched.token);
        ensure!(is_valid(&alone), "sent alone, it would have made this {alone}: {watched:?}");
        seen.reach("compared-with-alone");
    }
    Ok(())
}

pub fn a_block_refuses_later_tokens_until_it_is_lifted(seen: &Seen, _: &Watch) -> Outcome {
    let (claim, is_in_force) = match seen.verb().filter(|_| !is_error(&seen.answer)) {
        Some(Verb::Block { claim, .. }) => (claim, true),
        Some(Verb::Unblock { claim, .. }) => (claim, false),
        _ => return Ok(()),
    };
    let later = Token {
        claims: testkit::json!({claim.0: claim.1}),
        iat: Some(seen.system.now() / 1000 + 30),
        ..Rc::unwrap_or_clone(fresh_token(seen, "later"))
    };
    let verdict = seen.system.verdict(&later.signed(seen.system.world()));
    ensure!(!is_in_force || !is_valid(&verdict), "a later token passes the block");
    ensure!(is_in_force || verdict != "revoked blocked", "a lifted block refuses a later token");
    Ok(())
}

/// Only under `unique-sessions no` can a later login have the token's session id.
pub fn a_dead_token_ends_no_later_login(seen: &Seen, watch: &Watch) -> Outcome {
    let Some(Verb::Token(token, TokenVerb::Revoke(_) | TokenVerb::Consume(..))) = seen.verb()
    else {
        return Ok(());
    };
    let (Some(&Watched { since, dead_by: Some(death), ref before, .. }), Some(session)) =
        (watch.find(token), &token.session)
    else {
        return Ok(());
    };
    let death = death.max(token.iat.unwrap_or(0));
    let login = seen.sessions_before.iter().find(|listed| listed.id == *session);
    if is_valid(before)
        || death >= seen.sent_at / 1000
        || seen.reuses_ids_since.is_none_or(|step| step > since)
        || login.is_some_and(|login| login.started <= death)
    {
        return Ok(());
    }
    if login.is_some() {
        ensure!(seen.is_listed(session), "a dead token has ended the later login {login:?}");
        seen.reach("dead-token-met-login");
    }
    // The moment of its revocation goes with its entry, when it expires.
    let death = token.exp.filter(|&exp| exp <= seen.sent_at / 1000).max(Some(death));
    let is_later = |watched: &&Watched| watched.token.iat > death;
    let hit = watch.tokens.iter().filter(is_later).find(|watched| watched.was_logged_out());
    ensure!(hit.is_none(), "a dead token has ended the later {hit:?}");
    Ok(())
}
