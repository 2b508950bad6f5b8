//! What a history runs on, and the questions that a user can ask of it.

use std::rc::Rc;

use serde_json::Value;

use super::step::{Command, Demand, Incident, SubjectVerb, Token, TokenVerb, Verb};
use super::world::World;

/// A line of `JWT.SESSIONS`. Times are Unix seconds.
#[derive(Debug)]
pub struct Session {
    pub id: String,
    pub started: i64,
    pub active: i64,
}

pub trait System {
    fn world(&self) -> World;
    /// Unix milliseconds.
    fn now(&self) -> i64;
    /// The reply as words. Of a verdict, the status and the cause. Of an error, the code word.
    fn send(&self, command: &Command) -> String;
    fn happen(&mut self, incident: &Incident);
    /// The events since the last call.
    fn published(&mut self) -> Vec<Value>;
    /// Differs after a write.
    fn data_stamp(&self) -> String;
    /// In the selected database, in order.
    fn keys(&self) -> Vec<String>;
    /// `jwt_entries`, once it has settled.
    fn entries(&mut self) -> usize;

    fn ask(&self, token: &Rc<Token>, verb: TokenVerb) -> String {
        self.send(&Command::new(token.issuer, Verb::Token(token.clone(), verb)))
    }

    /// By `JWT.EXPLAIN`, which neither uses nor changes the cache, the memo or the filter.
    fn verdict(&self, token: &Rc<Token>) -> String {
        self.ask(token, TokenVerb::Explain(vec![Demand::Bound]))
    }

    fn version_of(&self, realm: &'static str, subject: &'static str) -> i64 {
        let command = Command::new(realm, Verb::Subject(subject, SubjectVerb::GetVersion));
        self.send(&command).parse().unwrap_or(0)
    }

    /// `None` if the node cannot tell.
    fn sessions(&self, realm: &'static str, subject: &'static str) -> Option<Vec<Session>> {
        let answer = self.send(&Command::new(realm, Verb::Subject(subject, SubjectVerb::Sessions)));
        let words: Vec<_> = answer.split_whitespace().collect();
        let second = |millis: &str| millis.parse::<i64>().unwrap() / 1000;
        let session = |line: &[&str]| Session {
            id: line[1].into(),
            started: second(line[3]),
            active: second(line[5]),
        };
        (!is_error(&answer)).then(|| words.chunks(10).map(session).collect())
    }
}

pub fn first_word(answer: &str) -> &str {
    answer.split(' ').next().unwrap()
}

/// The answer of a write that is applied, though no token so far has had the claim that it goes by.
pub const NO_EFFECT: &str = "JWTNOEFFECT";

pub fn is_error(answer: &str) -> bool {
    answer != NO_EFFECT && ["ERR", "JWT", "CLUSTERDOWN"].iter().any(|code| answer.starts_with(code))
}

pub fn is_valid(verdict: &str) -> bool {
    first_word(verdict) == "valid"
}

/// Whether something that is stored speaks against the token, unlike its key or its times.
pub fn is_ended(verdict: &str) -> bool {
    matches!(first_word(verdict), "revoked" | "stale-version" | "banned")
}
