//! A client that revokes tokens while a fault strikes.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use fastrand::Rng;
use testkit::*;

use super::deployment::TAGS;

/// Each has a subject of its own.
pub struct Revocation {
    pub subject: String,
    pub token: String,
    pub is_ban: bool,
    command: String,
}

/// Behind its hash tag, which a single server takes too.
pub fn token_of(subject: &str, iat: i64) -> String {
    let tag = &subject[..TAGS[0].len()];
    format!("{tag}{}", token!("sub": subject, "jti": subject, "sid": subject, "iat": iat))
}

pub fn new_subject(random: &mut Rng) -> String {
    static SUBJECTS: AtomicU64 = AtomicU64::new(0);
    format!("{}{}", random.choice(TAGS).unwrap(), SUBJECTS.fetch_add(1, Relaxed))
}

impl Revocation {
    pub fn any(random: &mut Rng) -> Self {
        let subject = new_subject(random);
        let token = token_of(&subject, now() - 5);
        let command = match random.u8(..8) {
            0 => format!("JWT.REVOKE {token}"),
            1 => format!("JWT.REVOKE {token} SESSION"),
            2 => format!("JWT.REVOKEID {subject} {subject}"),
            3 => format!("JWT.ENDSESSION {subject} {subject}"),
            4 => format!("JWT.ENDOTHERS {subject} spared"),
            5 => format!("JWT.BUMPVER {subject}"),
            6 => format!("JWT.FORGET {subject}"),
            _ => format!("JWT.BAN {subject}"),
        };
        Self { is_ban: command.starts_with("JWT.BAN"), subject, token, command }
    }

    /// `acknowledged`, or else the error's code word. `None` if the connection broke.
    pub fn send(&self, client: &Client, must_wait_itself: bool) -> Option<String> {
        let call = |line: &str| client.try_call(&line.split(' ').collect::<Vec<_>>()).ok();
        let reply = shown(&call(&self.command)?);
        Some(match reply.parse::<i64>() {
            Ok(_) if must_wait_itself && shown(&call("WAIT 1 250")?) != "1" => "WAIT".into(),
            Ok(_) => "acknowledged".into(),
            Err(_) => reply.split(' ').next()?.into(),
        })
    }
}
