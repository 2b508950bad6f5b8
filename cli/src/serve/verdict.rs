//! Asking the module about a token, so that forged ones hold up no other.
//!
//! The module hands a slow signature to a worker, and all commands behind it on that connection
//! wait. So tokens that it has verified before have a connection of their own. A write verifies on
//! the server's main thread, where everybody would wait. So a check screens a new token first.

use std::hash::{BuildHasher, RandomState};
use std::sync::Mutex;

use super::config::Question;
use super::service::Service;
use crate::redis::{Failure, Lane};
use crate::token::TokenCommand;

/// At four bytes each, and only for the pages that are in use.
const KNOWN_TOKENS: usize = 1 << 20;

/// The status, the detail and the cause.
type CheckReply = (String, String, Option<String>);

pub struct Verdict {
    pub status: String,
    /// A valid token's payload, or else a sentence for the log.
    pub detail: String,
    pub cause: Option<String>,
}

impl Verdict {
    fn of((status, detail, cause): CheckReply) -> Self {
        Self { status, detail, cause }
    }

    /// Whether the token's form, signature and issuer hold.
    pub fn is_authentic(&self) -> bool {
        !["malformed", "unknown-key", "bad-signature", "wrong-issuer"].contains(&&*self.status)
    }

    /// Whether its audience holds too, so that the module has it in its cache.
    pub fn is_verified(&self) -> bool {
        self.is_authentic() && self.status != "wrong-audience"
    }
}

/// Fingerprints of the tokens that the module has verified. They only choose the way to it, so one
/// that is lost or mistaken changes no answer.
pub struct Known {
    hasher: RandomState,
    fingerprints: Mutex<Vec<u32>>,
}

/// Where a token's fingerprint is kept, and what it is.
#[derive(Clone, Copy)]
pub struct Mark(usize, u32);

impl Known {
    pub fn new() -> Self {
        Self { hasher: RandomState::new(), fingerprints: vec![0; KNOWN_TOKENS].into() }
    }

    pub fn mark(&self, realm: &str, token: &str) -> Mark {
        let hash = self.hasher.hash_one((realm, token));
        Mark(hash as usize % KNOWN_TOKENS, (hash >> 32) as u32 | 1)
    }

    pub fn has(&self, Mark(place, fingerprint): Mark) -> bool {
        self.fingerprints.lock().expect("no holder panics")[place] == fingerprint
    }

    fn learn(&self, Mark(place, fingerprint): Mark, verdict: &Verdict) {
        let kept = &mut self.fingerprints.lock().expect("no holder panics")[place];
        if verdict.is_verified() {
            *kept = fingerprint;
        } else if *kept == fingerprint {
            *kept = 0;
        }
    }
}

pub async fn check(service: &Service, token: &str, asked: &Question) -> Result<Verdict, Failure> {
    let mark = service.known.mark(&asked.realm, token);
    let lane = if service.known.has(mark) { Lane::Checks } else { Lane::FirstChecks };
    let options = asked.options_for(token);
    ask(service, TokenCommand { name: "JWT.CHECK", lane, token, options }, mark).await
}

/// `operands` are the proof, the method and the URL.
pub async fn prove(
    service: &Service,
    token: &str,
    operands: [String; 3],
    asked: &Question,
) -> Result<Verdict, Failure> {
    let mark = service.known.mark(&asked.realm, token);
    if !service.known.has(mark) {
        let options = &screening_options(&asked.realm);
        let command = TokenCommand { name: "JWT.CHECK", lane: Lane::FirstChecks, token, options };
        let screened = ask(service, command, mark).await?;
        if !screened.is_verified() {
            return Ok(screened);
        }
    }
    let options = &[&operands, asked.options_for(token)].concat();
    ask(service, TokenCommand { name: "JWT.PROVE", lane: Lane::Proofs, token, options }, mark).await
}

/// For a token that is to be ended. It waits for no key, since the write will.
pub async fn screen(
    service: &Service,
    lane: Lane,
    token: &str,
    realm: &str,
) -> Result<Verdict, Failure> {
    let command =
        TokenCommand { name: "JWT.CHECK", lane, token, options: &screening_options(realm) };
    command.send(&service.redis).await.map(Verdict::of)
}

fn screening_options(realm: &str) -> [String; 3] {
    ["WITHCAUSE", "REALM", realm].map(String::from)
}

async fn ask(service: &Service, command: TokenCommand<'_>, mark: Mark) -> Result<Verdict, Failure> {
    // The module would skip a hash tag, where an upstream that splits at the dots finds claims.
    if command.token.trim_start().starts_with('{') {
        return Ok(Verdict::of(("malformed".into(), "the token has a hash tag".into(), None)));
    }
    let _place = service.rooms.enter(command.lane)?;
    let is_fetching = |(_, _, cause): &CheckReply| cause.as_deref() == Some("fetching");
    let verdict = Verdict::of(command.send_patiently(&service.redis, is_fetching).await?);
    service.known.learn(mark, &verdict);
    Ok(verdict)
}
