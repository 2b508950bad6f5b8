//! What the sender of a command believes that it does to a token, having read the manual and the
//! answer. A new command needs one arm here.

use std::rc::Rc;

use super::run::Seen;
use super::step::{Along, SubjectVerb, Token, TokenVerb, Verb};
use super::system::{NO_EFFECT, is_error, is_valid};
use super::watch::Watch;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Intent {
    Spares,
    /// The manual leaves it open, as for a token from a clock that is ahead.
    Open,
    Ends,
}

use Intent::{Ends, Open, Spares};

fn aimed(is_target: bool, is_certain: bool) -> Intent {
    match (is_target, is_certain) {
        (false, _) => Spares,
        (true, false) => Open,
        (true, true) => Ends,
    }
}

pub fn intent(seen: &Seen, watch: &Watch, token: &Rc<Token>) -> Intent {
    let Some(command) = seen.command().filter(|_| !is_error(&seen.answer)) else { return Spares };
    let target = Target { seen, token };
    match &command.verb {
        Verb::RevokeAll { .. } if command.realm == Some("*") => target.of_cutoff(&command.verb),
        _ if token.issuer != seen.realm => Spares,
        Verb::RevokeAll { .. } => target.of_cutoff(&command.verb),
        Verb::Block { target: route, claim: (name, value), .. } => {
            target.in_slot(route).min(aimed(target.has_claim(name, value), target.is_issued()))
        }
        Verb::Token(sent, verb) => {
            let was_valid = watch.find(sent).is_some_and(|watched| is_valid(&watched.before));
            target.of_token_command(sent, was_valid, verb).max(target.without_subject())
        }
        Verb::Subject(_, verb) => target.of_subject_command(verb).max(target.without_subject()),
        Verb::Health | Verb::Unblock { .. } | Verb::Adopt { .. } => Spares,
    }
}

/// A token, as the possible target of a step.
struct Target<'a> {
    seen: &'a Seen<'a>,
    token: &'a Token,
}

impl Target<'_> {
    fn of_token_command(&self, sent: &Token, was_valid: bool, verb: &TokenVerb) -> Intent {
        let itself = aimed(self.token.id == sent.id, true);
        let subject = self.of_subject(sent.subject);
        let session = self.of_session(sent.subject, sent.session.as_deref());
        let sessionless = subject.min(aimed(self.token.session.is_none(), self.is_issued()));
        match (verb, self.seen.status()) {
            (TokenVerb::Revoke(Along::Nothing), _) | (TokenVerb::Consume(..), "valid") => itself,
            (TokenVerb::Revoke(Along::SessionSoFar), _) => {
                itself.max(session.min(aimed(true, was_valid && self.is_issued())))
            }
            (TokenVerb::Revoke(Along::Session), _) => {
                // A dead token speaks at least for those that were issued before it.
                let is_older = sent.iat.is_some() && self.token.iat < sent.iat;
                let is_certain = was_valid || is_older || self.seen.reuses_ids_since.is_none();
                itself.max(session.min(aimed(true, is_certain)))
            }
            (TokenVerb::Consume(_, how), "reused") => match how.on_reuse {
                "NONE" => itself,
                "SUBJECT" if sent.subject.is_some() => subject,
                _ if sent.session.is_none() => itself.max(sessionless),
                _ => session,
            },
            (TokenVerb::Logout, "1") if sent.session.is_none() => subject,
            (TokenVerb::Logout, "1") => session.max(sessionless),
            // It does not say whether this was a replay.
            (TokenVerb::Logout, NO_EFFECT) => session.max(subject).min(Open),
            _ => Spares,
        }
    }

    fn of_subject_command(&self, verb: &SubjectVerb) -> Intent {
        let Self { seen, token } = *self;
        let session = |id: &str| self.of_session(Some(seen.subject), Some(id));
        let is_theirs = token.subject == Some(seen.subject);
        match verb {
            SubjectVerb::RevokeId { id, .. } => aimed(token.id == *id, is_theirs),
            SubjectVerb::EndSession { owned: true, .. } if seen.answer != "1" => Spares,
            SubjectVerb::EndSession { session: id, .. } => session(id),
            SubjectVerb::Bump | SubjectVerb::Ban(_) | SubjectVerb::Forget => {
                self.of_subject(Some(seen.subject))
            }
            SubjectVerb::SetVersion(_) if seen.events.is_empty() => Spares,
            SubjectVerb::SetVersion(version) => {
                let is_lower = token.version.is_some_and(|has| has < *version);
                aimed(is_theirs && (is_lower || self.was_listed()), true)
            }
            SubjectVerb::EndOthers(spared) => aimed(
                is_theirs && token.session.as_ref() != Some(spared),
                self.is_issued() || self.was_listed(),
            ),
            SubjectVerb::StartSession(id, login) => {
                // A new login ends its id's earlier tokens, and a LIFETIME can be over already.
                let may_end_itself = match seen.status() {
                    "started" => !seen.was_listed(id),
                    status => status == "revoked" && login.lifetime.is_some(),
                };
                let replaced = seen.answer.split_whitespace().skip(2).map(session);
                replaced.fold(session(id).min(aimed(may_end_itself, false)), Intent::max)
            }
            _ => Spares,
        }
    }

    fn of_cutoff(&self, verb: &Verb) -> Intent {
        let (Self { seen, token }, Verb::RevokeAll { target, claim, before }) = (self, verb) else {
            return Spares;
        };
        let has_claim = claim.as_ref().is_none_or(|(name, value)| self.has_claim(name, value));
        let is_asked = token.iat <= Some(before.unwrap_or(seen.sent_at / 1000));
        // The cutoff in force may be a later one. A listed session ends with all of its tokens.
        // And it reaches further by the lead that the issuer's tokens have shown.
        let last = seen.events.first().and_then(|event| event["cutoff"].as_i64());
        let is_in_reach = token.iat <= last.or(seen.answer.parse().ok())
            || (claim.is_none() && token.session.is_some());
        self.in_slot(target).min(aimed(has_claim && is_in_reach, is_asked))
    }

    fn in_slot(&self, route: &str) -> Intent {
        match self.token.subject {
            _ if route == "*" => Ends,
            Some(subject) => aimed(route == self.seen.system.world().braced(subject), true),
            None => Open,
        }
    }

    fn of_subject(&self, subject: Option<&str>) -> Intent {
        let is_certain = self.is_issued() || self.token.version.is_some() || self.was_listed();
        aimed(subject.is_some() && self.token.subject == subject, is_certain)
    }

    fn of_session(&self, subject: Option<&str>, session: Option<&str>) -> Intent {
        let ends_whole =
            self.seen.reuses_ids_since.is_none() || (subject.is_some() && self.was_listed());
        aimed(
            session.is_some() && self.token.session.as_deref() == session,
            self.token.subject.is_some_and(|has| subject.is_none_or(|subject| subject == has))
                && (ends_whole || self.is_issued()),
        )
    }

    /// No list speaks for such a token, so it ends whenever its session gets an entry.
    fn without_subject(&self) -> Intent {
        aimed(self.token.subject.is_none() && self.token.session.is_some(), false)
    }

    fn is_issued(&self) -> bool {
        self.token.iat <= Some(self.seen.sent_at / 1000)
    }

    fn was_listed(&self) -> bool {
        self.token.session.as_ref().is_some_and(|session| self.seen.was_listed(session))
    }

    fn has_claim(&self, name: &str, value: &str) -> bool {
        let pointer = format!("/{}", name.trim_start_matches('/').replace('.', "/"));
        let claim = self.token.claims.get(name).or(self.token.claims.pointer(&pointer));
        claim.is_some_and(|claim| {
            claim == value || claim.as_array().is_some_and(|items| items.contains(&value.into()))
        })
    }
}
