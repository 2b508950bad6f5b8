//! Ending what a token names, for `/revoke` and `/logout`. Neither says which realm it is for.

use std::time::Duration;

use tokio::time::timeout;

use super::service::Service;
use super::verdict::{self, Verdict};
use crate::redis::{Failure, Lane};
use crate::token::TokenCommand;

/// Shorter than the drain, so that no ending is cut off without a word.
const ENDING_TIME: Duration = Duration::from_millis(4500);

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Revocation,
    Logout,
}

pub enum Ending {
    Done,
    /// It was written, but it goes by a claim that the realm's tokens lack.
    NoEffect(Failure),
    /// No realm accepts the token, so there is nothing to end.
    Refused {
        status: String,
        detail: String,
    },
    /// Its realm may have the token's key later.
    KeyPending(Failure),
    Uncertain(Failure),
}

impl Ending {
    /// Of several realms' answers, the weightiest is the whole one.
    fn weight(&self) -> u8 {
        match self {
            Self::Uncertain(_) => 6,
            // A realm that has taken the token is its own, so other tenants' keys do not matter.
            Self::Done => 5,
            Self::NoEffect(_) => 4,
            Self::KeyPending(_) => 3,
            Self::Refused { status, .. } if status == "invalid" => 2,
            Self::Refused { status, .. } => {
                u8::from(!["unknown-key", "wrong-issuer"].contains(&status.as_str()))
            }
        }
    }

    fn of_write(written: Result<i64, Failure>) -> Self {
        let Err(failure) = written else { return Self::Done };
        match failure.code.as_deref().unwrap_or_default() {
            "JWTINVALID" | "JWTNOLOGOUT" => {
                Self::Refused { status: "invalid".into(), detail: failure.message }
            }
            "JWTNOEFFECT" => Self::NoEffect(failure),
            "JWTFETCHING" | "JWTFETCHPUTOFF" | "JWTUNAVAILABLE" => Self::KeyPending(failure),
            _ => Self::Uncertain(failure),
        }
    }
}

pub async fn end(service: &Service, kind: Kind, token: &str) -> Ending {
    let lane = if kind == Kind::Logout { Lane::Logouts } else { Lane::Revocations };
    let _place = match service.rooms.enter(lane) {
        Ok(place) => place,
        Err(full) => return Ending::Uncertain(full),
    };
    let ending = timeout(ENDING_TIME, Job { service, kind, lane, token }.in_each_realm()).await;
    ending.unwrap_or_else(|_| Ending::Uncertain(Failure::new("Redis", "no answer in time")))
}

#[derive(Clone, Copy)]
struct Job<'a> {
    service: &'a Service,
    kind: Kind,
    /// Where the token is screened. Only authentic ones go on to the lane of the writes.
    lane: Lane,
    token: &'a str,
}

impl Job<'_> {
    /// One after the other, so that the token is in memory once, however many realms there are.
    async fn in_each_realm(self) -> Ending {
        let (config, mut whole) = (self.service.config(), None::<Ending>);
        for realm in &config.realms {
            let ending = self.in_realm(realm).await;
            let is_the_same_everywhere = match &ending {
                Ending::Refused { status, .. } => status == "malformed",
                Ending::Uncertain(failure) => failure.code.is_none(),
                _ => false,
            };
            if whole.as_ref().is_none_or(|whole| ending.weight() > whole.weight()) {
                whole = Some(ending);
            }
            if is_the_same_everywhere {
                break;
            }
        }
        whole.expect("there is a realm")
    }

    async fn in_realm(self, realm: &str) -> Ending {
        let Self { service, lane, token, .. } = self;
        if !service.known.has(service.known.mark(realm, token)) {
            match verdict::screen(service, lane, token, realm).await {
                Ok(verdict) if self.is_ruled_out(&verdict) => {
                    return Ending::Refused { status: verdict.status, detail: verdict.detail };
                }
                Err(failure) if failure.code.is_none() => return Ending::Uncertain(failure),
                // A server that refuses checks may still take the write.
                _ => {}
            }
        }
        Ending::of_write(match self.kind {
            Kind::Logout => self.write("JWT.LOGOUT", &[], realm).await,
            // Providers share a session's id among clients, so its later tokens must live.
            Kind::Revocation => {
                match self.write("JWT.REVOKE", &["SESSION", "SOFAR"], realm).await {
                    Err(failure) if failure.has_code("JWTNOSESSION") => {
                        self.write("JWT.REVOKE", &[], realm).await
                    }
                    written => written,
                }
            }
        })
    }

    /// A logout token has an audience of its own, and a cause says that the key may yet arrive.
    fn is_ruled_out(self, verdict: &Verdict) -> bool {
        let passes = match self.kind {
            Kind::Revocation => verdict.is_verified(),
            Kind::Logout => verdict.is_authentic(),
        };
        !passes && verdict.cause.is_none()
    }

    async fn write(self, name: &'static str, more: &[&str], realm: &str) -> Result<i64, Failure> {
        let options = [more, &["BY", "redis-jwt serve", "REALM", realm]].concat();
        let options: Vec<_> = options.into_iter().map(String::from).collect();
        let command =
            TokenCommand { name, lane: Lane::Endings, token: self.token, options: &options };
        command.send_patiently(&self.service.redis, |_| false).await
    }
}
