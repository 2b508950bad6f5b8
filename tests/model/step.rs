//! What a history consists of.

use std::fmt;
use std::rc::Rc;

use serde_json::Value;
use testkit::{json, merged};

use super::world::{TAG_OF_IDS, World, signer};

/// Times are Unix seconds.
#[derive(Clone)]
pub struct Token {
    /// In a cluster, with its hash tag.
    pub text: String,
    pub key_file: &'static str,
    /// Each realm's issuer has the realm's name.
    pub issuer: &'static str,
    pub id: String,
    pub subject: Option<&'static str>,
    pub session: Option<String>,
    pub version: Option<i64>,
    pub iat: Option<i64>,
    pub exp: Option<i64>,
    pub is_logout: bool,
    /// Those that only options and cutoffs ask for.
    pub claims: Value,
}

/// Without the text, which would drown a failure's report.
impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { issuer, id, subject, session, version, iat, exp, claims, .. } = self;
        write!(
            f,
            "<{id} of {issuer}: {subject:?} {session:?} tv {version:?} {iat:?}..{exp:?} {claims}>"
        )
    }
}

impl Token {
    pub fn signed(self, world: World) -> Rc<Self> {
        let event = json!({"http://schemas.openid.net/event/backchannel-logout": {}});
        let claims = json!({
            "iss": self.issuer, "aud": "client", "jti": self.id, "sub": self.subject,
            "sid": self.session, "tv": self.version, "iat": self.iat, "exp": self.exp,
            "events": self.is_logout.then_some(event),
        });
        let signed = signer(self.key_file).sign(&merged(self.claims.clone(), claims).to_string());
        Self { text: world.braced(self.subject.unwrap_or(TAG_OF_IDS)) + &signed, ..self }.into()
    }
}

#[derive(Debug)]
pub enum Step {
    Send(Command),
    Happen(Incident),
}

#[derive(Debug)]
pub struct Command {
    /// `None` leaves out the option.
    pub realm: Option<&'static str>,
    pub by: Option<&'static str>,
    pub reason: Option<&'static str>,
    pub verb: Verb,
}

impl Command {
    pub fn new(realm: &'static str, verb: Verb) -> Self {
        Self { realm: Some(realm), by: None, reason: None, verb }
    }
}

#[derive(Debug)]
pub enum Verb {
    Token(Rc<Token>, TokenVerb),
    Subject(&'static str, SubjectVerb),
    RevokeAll {
        target: String,
        claim: Option<(String, &'static str)>,
        before: Option<i64>,
    },
    /// On a claim's value, for these seconds.
    Block {
        target: String,
        claim: (&'static str, &'static str),
        seconds: Option<i64>,
    },
    Unblock {
        target: String,
        claim: (&'static str, &'static str),
    },
    Adopt {
        target: String,
    },
    Health,
}

#[derive(Debug)]
pub enum TokenVerb {
    Check(Vec<Demand>),
    Explain(Vec<Demand>),
    IsRevoked,
    Revoke(Along),
    Prove { proof: String, is_good: bool },
    Consume(Vec<Demand>, Spending),
    Logout,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Along {
    Nothing,
    Session,
    SessionSoFar,
}

#[derive(Debug)]
pub enum SubjectVerb {
    RevokeId { id: String, exp: Option<i64> },
    EndSession { session: String, owned: bool },
    Bump,
    GetVersion,
    SetVersion(i64),
    Ban(Option<i64>),
    IsBanned,
    Unban,
    StartSession(String, Login),
    Sessions,
    EndOthers(String),
    History(Option<usize>),
    Forget,
}

#[derive(Clone, Copy, Debug)]
pub enum Demand {
    Claim(&'static str, &'static str),
    NoClaim(&'static str),
    Scope(&'static str),
    AnyOf(&'static str, &'static [&'static str]),
    Bound,
}

#[derive(Clone, Copy, Debug)]
pub struct Spending {
    pub grace: i64,
    pub on_reuse: &'static str,
    pub attempt: Option<&'static str>,
}

#[derive(Clone, Copy, Debug)]
pub struct Login {
    pub version: Option<i64>,
    pub max: Option<usize>,
    pub when_full: Option<&'static str>,
    pub idle: Option<i64>,
    pub lifetime: Option<i64>,
    pub info: Option<&'static str>,
}

/// All that is no command on tokens. Times are milliseconds.
#[derive(Debug)]
pub enum Incident {
    Set { name: String, ends: Option<i64> },
    Expire { name: String, ends: i64 },
    Delete(String),
    Rename(String, String),
    MoveToOtherDb(String),
    SelectOtherDb,
    SwapDbs,
    FlushDb,

    Wait { millis: i64 },
    Configure(&'static str, String),
    EvictingPolicy(bool),
    Rebuild,
    Scan { keys: usize },
    Reload,
    Restart,
}
