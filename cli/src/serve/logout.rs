//! `POST /logout` (OpenID Connect Back-Channel Logout 1.0).
//!
//! A provider sends a logout once. So one that Redis could not take is repeated while its token
//! lasts, and the log names whose it was if that never succeeds.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, SystemTime};

use hyper::StatusCode;
use tokio::sync::Semaphore;
use tokio::time::sleep;

use super::claims::{self, Object};
use super::ending::{self, Ending, Kind};
use super::form::{BadForm, Form};
use super::reply::{self, Reply};
use super::service::Service;

const ROUTE: &str = "/logout";
const EVENT: &str = "http://schemas.openid.net/event/backchannel-logout";
/// How long the module accepts a logout token without `exp`.
const SECONDS_WITHOUT_EXP: f64 = 600.0;
/// Nothing in the backlog has been verified, so it has a limit.
const BACKLOG_BYTES: usize = 32 << 20;
/// What a waiting logout takes besides its token.
const TASK_BYTES: usize = 2 << 10;
/// With the pause, this bounds the load on a server that is in trouble.
const REPEATS_AT_ONCE: usize = 64;
const PAUSE: Duration = Duration::from_millis(250);
const MAX_NAME_CHARS: usize = 256;

pub async fn answer(service: &Arc<Service>, form: &Form) -> Result<Reply, BadForm> {
    let token = form.required("logout_token")?;
    let refuse = |status: &str, detail: &str| {
        service.log.refusal(ROUTE, status, detail);
        reply::invalid_request("the logout token is not valid, or ends nothing")
    };
    let Some(logout) = Logout::read(token) else {
        return Ok(refuse("invalid", "it is no JWT with the back-channel logout event"));
    };
    Ok(match ending::end(service, Kind::Logout, token).await {
        Ending::Done => reply::empty(StatusCode::OK),
        Ending::NoEffect(failure) => refuse("no-effect", &failure.message),
        Ending::Refused { status, detail } => refuse(&status, &detail),
        Ending::KeyPending(failure) | Ending::Uncertain(failure) => {
            match service.backlog.add(token) {
                Added::New(token) => drop(tokio::spawn(repeat(service.clone(), token, logout))),
                Added::Already => {}
                Added::NoRoom => logout.give_up(service, "too many logouts are waiting"),
            }
            service.unavailable(ROUTE, failure)
        }
    })
}

/// What a logout token says of itself, unverified.
struct Logout {
    subject: String,
    session: String,
    /// In Unix seconds.
    expiry: f64,
}

impl Logout {
    fn read(token: &str) -> Option<Self> {
        let payload = claims::unverified_payload(token)?;
        let claims = Object::parse(&payload).ok()?;
        Object::parse(claims.member("events")?.get()).ok()?.member(EVENT)?;
        let name = |claim| {
            let text = claims.member(claim).map(claims::text).unwrap_or_default();
            text.chars().take(MAX_NAME_CHARS).collect()
        };
        let time = |claim| claims::seconds(claims.member(claim)?);
        let expiry = time("exp").or_else(|| Some(time("iat")? + SECONDS_WITHOUT_EXP));
        Some(Self { subject: name("sub"), session: name("sid"), expiry: expiry.unwrap_or(0.0) })
    }

    fn has_expired(&self) -> bool {
        SystemTime::UNIX_EPOCH.elapsed().is_ok_and(|now| now.as_secs_f64() >= self.expiry)
    }

    fn give_up(&self, service: &Service, why: &str) {
        service.metrics.logouts_given_up.inc();
        service.log.logout_given_up(&self.subject, &self.session, why);
    }
}

async fn repeat(service: Arc<Service>, token: Arc<str>, logout: Logout) {
    let Logout { subject, session, .. } = &logout;
    loop {
        let _turn = service.backlog.turns.acquire().await;
        sleep(PAUSE).await;
        match Box::pin(ending::end(&service, Kind::Logout, &token)).await {
            Ending::Done => tracing::info!(subject, session, "a repeated logout was applied"),
            Ending::NoEffect(failure) => logout.give_up(&service, &failure.message),
            // A forgery is no loss, and must not raise the alarm.
            Ending::Refused { status, detail } if status != "invalid" => {
                service.log.refusal(ROUTE, &status, &detail);
            }
            Ending::Refused { detail, .. } => logout.give_up(&service, &detail),
            Ending::KeyPending(failure) | Ending::Uncertain(failure) if logout.has_expired() => {
                logout.give_up(&service, &format!("its token has expired, after {failure}"));
            }
            Ending::KeyPending(_) | Ending::Uncertain(_) => continue,
        }
        return service.backlog.remove(&token);
    }
}

/// At the service's end. The last repeats have `patience` to succeed.
pub async fn abandon_backlog(service: &Service, patience: Duration) {
    let emptied = async {
        while service.backlog.len() > 0 {
            sleep(PAUSE / 10).await;
        }
    };
    let _ = tokio::time::timeout(patience, emptied).await;
    for logout in service.backlog.waiting().tokens.iter().filter_map(|token| Logout::read(token)) {
        logout.give_up(service, "the service is stopping");
    }
}

/// The logouts that are being repeated.
pub struct Backlog {
    waiting: Mutex<Waiting>,
    turns: Semaphore,
}

#[derive(Default)]
struct Waiting {
    tokens: HashSet<Arc<str>>,
    bytes: usize,
}

enum Added {
    New(Arc<str>),
    Already,
    NoRoom,
}

impl Backlog {
    pub fn new() -> Self {
        Self { waiting: Mutex::default(), turns: Semaphore::new(REPEATS_AT_ONCE) }
    }

    pub fn len(&self) -> usize {
        self.waiting().tokens.len()
    }

    fn add(&self, token: &str) -> Added {
        let mut waiting = self.waiting();
        if waiting.tokens.contains(token) {
            return Added::Already;
        }
        if waiting.bytes >= BACKLOG_BYTES {
            return Added::NoRoom;
        }
        let token = Arc::<str>::from(token);
        waiting.bytes += token.len() + TASK_BYTES;
        waiting.tokens.insert(token.clone());
        Added::New(token)
    }

    fn remove(&self, token: &str) {
        let mut waiting = self.waiting();
        waiting.bytes -= token.len() + TASK_BYTES;
        waiting.tokens.remove(token);
    }

    fn waiting(&self) -> MutexGuard<'_, Waiting> {
        self.waiting.lock().expect("no holder panics")
    }
}
