//! The latest tokens, and what has become of each.

use std::rc::Rc;

use super::intent::{Intent, intent};
use super::run::Seen;
use super::step::{Token, TokenVerb, Verb};
use super::system::{System, first_word, is_valid};

const MOST_WATCHED: usize = 12;

#[derive(Default)]
pub struct Watch {
    /// Newest first.
    pub tokens: Vec<Watched>,
}

#[derive(Debug)]
pub struct Watched {
    pub token: Rc<Token>,
    /// The step at which it came up.
    pub since: usize,
    /// Its verdicts on both sides of the last step.
    pub before: String,
    pub after: String,
    /// No promise holds for any other: one that is signed after its revocation can outlive any entry.
    pub has_been_valid: bool,
    /// What the sender of the last step meant for it.
    pub intent: Intent,
    /// The step at which somebody meant to end it, or saw it revoked.
    pub ended_by: Option<usize>,
    /// A Unix second by which it had ended or expired. Being consumed does not count.
    pub dead_by: Option<i64>,
}

impl Watch {
    pub fn add(&mut self, system: &dyn System, token: &Rc<Token>, step: usize) {
        if self.find(token).is_none() {
            let verdict = system.verdict(token);
            let watched = Watched {
                token: token.clone(),
                since: step,
                has_been_valid: is_valid(&verdict),
                before: verdict.clone(),
                after: verdict,
                intent: Intent::Spares,
                ended_by: None,
                dead_by: None,
            };
            self.tokens.insert(0, watched);
            self.tokens.truncate(MOST_WATCHED);
        }
    }

    pub fn find(&self, token: &Rc<Token>) -> Option<&Watched> {
        self.tokens.iter().find(|watched| Rc::ptr_eq(&watched.token, token))
    }

    pub fn observe(&mut self, seen: &Seen) {
        for watched in &mut self.tokens {
            watched.before =
                std::mem::replace(&mut watched.after, seen.system.verdict(&watched.token));
        }
        let intents: Vec<_> =
            self.tokens.iter().map(|watched| intent(seen, self, &watched.token)).collect();
        for (watched, intent) in self.tokens.iter_mut().zip(intents) {
            watched.intent = intent;
            watched.note(seen);
        }
    }
}

impl Watched {
    pub fn was_logged_out(&self) -> bool {
        is_valid(&self.before) && !is_valid(&self.after)
    }

    /// Nothing tells a token from those of a new login if it has that session, and no earlier `iat`.
    pub fn passes_for_new(&self, seen: &Seen) -> bool {
        seen.started().is_some_and(|session| self.token.session.as_ref() == Some(session))
            && self.token.iat >= Some(seen.sent_at / 1000)
    }

    fn note(&mut self, seen: &Seen) {
        if self.passes_for_new(seen) {
            (self.ended_by, self.dead_by) = (None, None);
        }
        self.has_been_valid |= is_valid(&self.after);
        if !self.has_been_valid {
            return;
        }
        // Once a forgotten subject's record has expired, a token's version can be ahead of it.
        let is_meant = self.intent == Intent::Ends && first_word(&self.before) != "stale-version";
        let is_revoked = first_word(&self.after) == "revoked" && self.after != "revoked blocked";
        if is_meant || is_revoked {
            self.ended_by.get_or_insert(seen.number);
        }
        let is_consuming = matches!(seen.verb(), Some(Verb::Token(_, TokenVerb::Consume(..))));
        if (is_meant && !is_consuming)
            || (is_revoked && self.after != "revoked token")
            || matches!(first_word(&self.after), "expired" | "too-long-lived")
        {
            self.dead_by.get_or_insert(seen.system.now() / 1000);
        }
    }
}
