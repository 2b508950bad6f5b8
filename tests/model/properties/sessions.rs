//! The list of sessions says what their tokens' verdicts say.

use std::rc::Rc;

use testkit::json;

use super::Outcome;
use crate::model::run::Seen;
use crate::model::step::{Along, SubjectVerb, Token, TokenVerb, Verb};
use crate::model::system::{Session, first_word, is_ended, is_valid};
use crate::model::watch::Watch;
use crate::model::world::KEY_FILES;

/// What the application signs for the session now. No cutoff on a claim covers it.
fn plain_token(seen: &Seen, session: &str) -> Token {
    let now = seen.system.now() / 1000;
    Token {
        text: String::new(),
        key_file: KEY_FILES[0],
        issuer: seen.realm,
        id: format!("fresh-{}", seen.number),
        subject: Some(seen.subject),
        session: Some(session.into()),
        version: Some(seen.system.version_of(seen.realm, seen.subject)),
        iat: Some(now),
        exp: Some(now + 9000),
        is_logout: false,
        claims: json!({}),
    }
}

/// The same, with every value that a history's cutoffs name.
pub fn fresh_token(seen: &Seen, session: &str) -> Rc<Token> {
    let claims = json!({"tenant": ["acme", "zeta"], "realm_access": {"roles": ["staff", "guest"]}});
    Token { claims, ..plain_token(seen, session) }.signed(seen.system.world())
}

fn plain_verdict(seen: &Seen, session: &str) -> String {
    seen.system.verdict(&plain_token(seen, session).signed(seen.system.world()))
}

/// A history also takes the realm's key away at times.
fn is_valid_but_for_its_key(verdict: &str) -> bool {
    is_valid(verdict) || matches!(first_word(verdict), "bad-signature" | "JWTUNAVAILABLE")
}

pub fn a_started_session_is_listed_and_its_token_is_valid(seen: &Seen, _: &Watch) -> Outcome {
    let Some(session) = seen.started() else { return Ok(()) };
    let token = fresh_token(seen, session);
    let version = seen.answer.split(' ').nth(1).and_then(|version| version.parse().ok());
    ensure!(version == token.version, "the login was told another version than GETVER's");
    let verdict = seen.system.ask(&token, TokenVerb::Check(Vec::new()));
    // A bump can be dated ahead by all that clocks may differ, and a step back comes on top of that.
    let is_excused = seen.is_clock_behind && first_word(&verdict) == "stale-version";
    // A login does not say which claims its tokens will have.
    let is_excused = is_excused || verdict == "revoked blocked";
    ensure!(
        is_excused || is_valid_but_for_its_key(&verdict),
        "after started, a new token is {verdict}"
    );
    ensure!(seen.is_listed(session), "after started, the session is not listed");
    Ok(())
}

pub fn a_login_brings_no_older_token_back(seen: &Seen, watch: &Watch) -> Outcome {
    for watched in watch.tokens.iter().filter(|_| seen.started().is_some()) {
        let is_back = is_ended(&watched.before) && is_valid(&watched.after);
        ensure!(!is_back || watched.passes_for_new(seen), "a login has revived {watched:?}");
    }
    Ok(())
}

pub fn dead_sessions_refuse_no_login(seen: &Seen, _: &Watch) -> Outcome {
    let (Some(Verb::Subject(_, SubjectVerb::StartSession(_, login))), "too-many-sessions") =
        (seen.verb(), seen.status())
    else {
        return Ok(());
    };
    let has_live_token = |session: &&Session| {
        let newest =
            Token { iat: Some(session.active), ..(*fresh_token(seen, &session.id)).clone() };
        let verdict = seen.system.verdict(&newest.signed(seen.system.world()));
        !is_ended(&verdict) || verdict == "revoked blocked"
    };
    let live = seen.sessions_after.iter().filter(has_live_token).count();
    ensure!(login.max.is_some_and(|max| live >= max), "{live} live sessions refuse the login");
    Ok(())
}

pub fn a_listed_session_has_valid_tokens(seen: &Seen, _: &Watch) -> Outcome {
    // After the clock has stepped back, a new token can seem older than its login.
    let may_have_changed = seen.has_written || seen.verb().is_none();
    for session in seen.sessions_after.iter().filter(|_| may_have_changed && !seen.is_clock_behind)
    {
        let verdict = plain_verdict(seen, &session.id);
        // A ban that was moved here by hand has ended no session.
        let is_excused = !seen.system.world().is_orderly && first_word(&verdict) == "banned";
        // Nor has a loss, which may yet be adopted, and which can reach ahead.
        let is_excused = is_excused || verdict == "revoked lost";
        ensure!(
            is_excused || is_valid_but_for_its_key(&verdict),
            "a new token of {session:?} is {verdict}"
        );
    }
    Ok(())
}

/// After a longer wait even the memory of its end may be gone, as its tokens are.
pub fn a_session_that_leaves_the_list_has_ended(seen: &Seen, _: &Watch) -> Outcome {
    let spares_new_tokens =
        matches!(seen.verb(), Some(Verb::Token(_, TokenVerb::Revoke(Along::SessionSoFar))));
    if spares_new_tokens || seen.system.now() - seen.sent_at > 120_000 {
        return Ok(());
    }
    for session in seen.sessions_before.iter().filter(|session| !seen.is_listed(&session.id)) {
        let verdict = plain_verdict(seen, &session.id);
        ensure!(!is_valid(&verdict), "{session:?} has left the list, and a new token is valid");
        seen.reach("left-the-list");
    }
    Ok(())
}
