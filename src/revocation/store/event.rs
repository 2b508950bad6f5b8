//! What a write announces. An event never holds a token.

use serde::Serialize;

use crate::base::time::Millis;
use crate::revocation::ledger::LossCause;
use crate::token::Claims;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Revoke,
    EndSession,
    Bump,
    Ban,
    Unban,
    Consume,
    Reuse,
    Evict,
    RevokeAll,
    StartSession,
    EndOthers,
    Forget,
    Loss,
    Adopt,
    Block,
    Unblock,
}

/// The engine adds the database, the time, the realm and who sent the command.
#[derive(Clone, Debug, Serialize)]
pub struct Event {
    #[serde(skip)]
    pub action: Action,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<i64>,
    /// The end of a ban or a block that has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Millis>,
    /// Unix seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cutoff: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claim: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// A blocked key, as it is stored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kid: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<LossCause>,
    /// By a reuse.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended: Option<&'static str>,
    /// False if the command replies that nothing was new. It then leaves no audit record.
    #[serde(skip)]
    pub is_news: bool,
}

impl Event {
    pub fn new(action: Action) -> Self {
        Self {
            action,
            subject: None,
            id: None,
            session: None,
            version: None,
            until: None,
            cutoff: None,
            claim: None,
            value: None,
            key: None,
            kid: None,
            cause: None,
            ended: None,
            is_news: true,
        }
    }

    pub(crate) fn on_subject(action: Action, subject: &str) -> Self {
        Self { subject: Some(subject.into()), ..Self::new(action) }
    }

    pub(crate) fn on_session(action: Action, subject: &str, session: &str) -> Self {
        Self { session: Some(session.into()), ..Self::on_subject(action, subject) }
    }

    pub(crate) fn on_token(action: Action, claims: &Claims) -> Self {
        Self {
            subject: claims.subject.clone(),
            id: Some(claims.id.clone()),
            session: claims.session.clone(),
            ..Self::new(action)
        }
    }
}
