//! Why a token is refused for what it says itself, and how that is worded: in one sentence that
//! names the cause and any setting involved.

use std::fmt;

use super::kind::WrongKind;
use super::missing_key::MissingKey;
use super::status::Status;
use crate::base::text::quoted;
use crate::base::time::{Millis, seconds};

#[derive(Clone, Debug, PartialEq)]
pub enum Rejection {
    TooLong {
        max_token_size: usize,
    },
    Empty,
    /// An `Authorization` scheme other than `Bearer`.
    Scheme(String),
    Segments(usize),
    NotBase64 {
        segment: &'static str,
    },
    NoObject {
        segment: &'static str,
        why: String,
    },
    NoAlg,
    RepeatedInHeader {
        name: &'static str,
    },
    Compressed,
    Critical {
        extensions: String,
    },
    RepeatedClaim {
        name: String,
    },
    NotUnicode {
        name: String,
    },
    NoNumber {
        name: &'static str,
    },
    InMilliseconds {
        name: &'static str,
    },

    AlgLeftOut {
        alg: String,
    },
    AlgUnknown {
        alg: String,
    },
    NoKeyFits {
        alg: String,
        kid: Option<String>,
        cause: Box<MissingKey>,
        /// Why the last fetch failed, which might have brought the key.
        fetch_error: Option<String>,
        fetch: Option<Fetch>,
    },
    BadSignature {
        alg: String,
        realm: String,
    },
    /// The header has a `nonce`, as only Microsoft Graph's tokens do.
    ForGraph,
    /// As many keys were tried as ever are.
    BadSignatureSoFar {
        alg: String,
        tried: usize,
    },

    /// `has` is a claim's value as it is shown to people.
    WrongIssuer {
        has: String,
        wanted: Vec<String>,
    },
    /// Under a key from a URL.
    IssuerUnset {
        has: String,
    },
    AudienceUnset {
        has: String,
    },
    NoRealmHasIssuer {
        has: String,
        any_is_template: bool,
    },
    WrongAudience {
        has: String,
        setting: &'static str,
        wanted: Vec<String>,
    },
    WrongClaim {
        name: String,
        has: String,
        wanted: String,
    },
    WrongTyp {
        has: Option<String>,
        wanted: String,
    },
    UnwantedClaim {
        name: String,
        has: String,
    },
    LacksScope {
        has: String,
        wanted: String,
    },
    LacksAnyOf {
        name: String,
        has: String,
        wanted: String,
    },
    WrongKind(WrongKind),
    LogoutWithoutEvent {
        event: &'static str,
    },
    LogoutWithNonce,
    LogoutWithoutClaim {
        name: &'static str,
    },
    LogoutForNobody {
        session_claim: String,
        subject_claim: String,
    },

    /// `leeway` is in seconds.
    Early {
        name: &'static str,
        time: Millis,
        now: Millis,
        leeway: i64,
    },
    Expired {
        exp: Millis,
        now: Millis,
        leeway: i64,
    },
    TooLongLived {
        has_iat: bool,
        has_exp: bool,
        cap: Millis,
    },
}

/// A fetch that may bring the key which a token needs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fetch {
    UnderWay,
    PutOff,
}

impl Rejection {
    /// The fetch that may yet bring the token's key.
    pub fn fetch(&self) -> Option<Fetch> {
        if let Self::NoKeyFits { fetch, .. } = self { *fetch } else { None }
    }

    pub fn status(&self) -> Status {
        use Rejection::*;
        match self {
            TooLong { .. }
            | Empty
            | Scheme(_)
            | Segments(_)
            | NotBase64 { .. }
            | NoObject { .. }
            | NoAlg
            | RepeatedInHeader { .. }
            | Compressed
            | Critical { .. }
            | RepeatedClaim { .. }
            | NotUnicode { .. }
            | InMilliseconds { .. }
            | NoNumber { .. } => Status::Malformed,
            AlgLeftOut { .. } | AlgUnknown { .. } | NoKeyFits { .. } => Status::UnknownKey,
            BadSignature { .. } | BadSignatureSoFar { .. } | ForGraph => Status::BadSignature,
            WrongIssuer { .. } | IssuerUnset { .. } | NoRealmHasIssuer { .. } => {
                Status::WrongIssuer
            }
            WrongAudience { .. } | AudienceUnset { .. } => Status::WrongAudience,
            WrongClaim { .. }
            | WrongTyp { .. }
            | UnwantedClaim { .. }
            | WrongKind(_)
            | LogoutWithoutEvent { .. }
            | LogoutWithNonce
            | LogoutWithoutClaim { .. }
            | LogoutForNobody { .. } => Status::WrongClaim,
            LacksScope { .. } | LacksAnyOf { .. } => Status::Forbidden,
            Early { .. } => Status::NotYetValid,
            Expired { .. } => Status::Expired,
            TooLongLived { .. } => Status::TooLongLived,
        }
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        use Rejection::*;
        match self {
            TooLong { max_token_size } => {
                write!(f, "the token is longer than max-token-size, {max_token_size} bytes")
            }
            Empty => f.write_str("the token is empty"),
            Scheme(scheme) if scheme.eq_ignore_ascii_case("DPoP") => {
                f.write_str("the scheme is DPoP: send the token and its proof with JWT.PROVE")
            }
            Scheme(scheme) => {
                write!(f, "the token comes after {}, and only one Bearer may", quoted(scheme))
            }
            Segments(1) => f.write_str("the token is an opaque string, not a JWT"),
            Segments(5) => {
                f.write_str("the token has five segments, so it is encrypted (a JWE), not signed")
            }
            Segments(count) => write!(f, "the token has {count} segments, and a JWT has 3"),
            NotBase64 { segment } => write!(
                f,
                "the {segment} is not base64url: look for quotes, spaces or a line break in the token"
            ),
            NoObject { segment, why } => write!(f, "the {segment} is not a JSON object: {why}"),
            NoAlg => f.write_str("the header has no alg"),
            RepeatedInHeader { name } => write!(f, "the header has {name} twice"),
            Compressed => f.write_str("the payload is compressed (zip), which is not supported"),
            Critical { extensions } => {
                write!(
                    f,
                    "the header's crit demands {}, which is not supported",
                    quoted(extensions)
                )
            }
            RepeatedClaim { name } => write!(f, "the claim {} appears twice", quoted(name)),
            NotUnicode { name } => write!(f, "the claim {} is not valid Unicode", quoted(name)),
            NoNumber { name } => write!(f, "the claim {name} is not a number"),
            InMilliseconds { name } => {
                write!(f, "the claim {name} is in milliseconds: sign it in seconds")
            }

            AlgLeftOut { alg } => {
                write!(f, "alg is {}, which the setting algorithms leaves out", quoted(alg))
            }
            AlgUnknown { alg } => write!(f, "alg is {}, {}", quoted(alg), why_unknown(alg)),
            NoKeyFits { alg, kid, cause, fetch_error, fetch } => {
                let kid =
                    kid.as_ref().map_or("no kid".into(), |kid| format!("kid {}", quoted(kid)));
                let failure =
                    fetch_error.as_ref().map(|why| format!("; the last fetch failed: {why}"));
                let failure = failure.unwrap_or_default();
                let fetch = match fetch {
                    Some(Fetch::UnderWay) => ", and a fetch is under way",
                    Some(Fetch::PutOff) => ", and a fetch is put off",
                    None => "",
                };
                write!(f, "no key fits alg {alg} with {kid}: {cause}{failure}{fetch}")
            }
            BadSignature { alg, realm } => {
                write!(f, "the signature matches no {alg} key of realm {realm}")
            }
            ForGraph => f.write_str(
                "the header has a nonce, so this is a Microsoft Graph token, which only Graph can \
                 verify: have the client ask for a scope of your own API",
            ),
            BadSignatureSoFar { alg, tried } => write!(
                f,
                "the signature matches none of the first {tried} {alg} keys, and only a kid on \
                 both token and key reaches further"
            ),

            WrongIssuer { has, wanted } => {
                let hint =
                    if wanted.iter().any(|issuer| is_template(issuer)) { NO_TEMPLATES } else { "" };
                write!(f, "iss is {has}, and the setting issuer wants {}{hint}", either(wanted))
            }
            IssuerUnset { has } => write!(f, "iss is {has}, and {SHARED_KEYS}: set issuer"),
            AudienceUnset { has } => write!(f, "aud is {has}, and {SHARED_KEYS}: set audience"),
            NoRealmHasIssuer { has, any_is_template } => {
                let hint = if *any_is_template { NO_TEMPLATES } else { "" };
                write!(f, "iss is {has}, which is no realm's issuer{hint}")
            }
            WrongAudience { has, setting, wanted } => {
                write!(f, "aud is {has}, and the setting {setting} wants {}", either(wanted))
            }
            WrongClaim { name, has, wanted } => {
                let hint = if ["scope", "scp"].contains(&&**name) {
                    ": SCOPE splits it at spaces"
                } else {
                    ""
                };
                write!(
                    f,
                    "the claim {} is {has}, and CLAIM wants {}{hint}",
                    quoted(name),
                    quoted(wanted)
                )
            }
            UnwantedClaim { name, has } => {
                write!(f, "the claim {} is {has}, and NOCLAIM wants it absent", quoted(name))
            }
            LacksScope { has, wanted } => {
                let hint =
                    if wanted.contains(' ') { ": give each scope a SCOPE of its own" } else { "" };
                write!(f, "the scope is {has}, and SCOPE wants {}{hint}", quoted(wanted))
            }
            LacksAnyOf { name, has, wanted } => {
                write!(
                    f,
                    "the claim {} is {has}, and ANYOF wants one of {}",
                    quoted(name),
                    quoted(wanted)
                )
            }
            WrongTyp { has, wanted } => {
                let has = has.as_deref().map_or("absent".into(), quoted);
                write!(f, "the header's typ is {has}, and TYP wants {}", quoted(wanted))
            }
            WrongKind(why) => why.fmt(f),
            LogoutWithoutEvent { event } => {
                write!(f, "a logout token needs an events claim with an object named {event}")
            }
            LogoutWithNonce => f.write_str("a logout token must not have a nonce"),
            LogoutWithoutClaim { name } => write!(f, "a logout token needs the claim {name}"),
            LogoutForNobody { session_claim, subject_claim } => write!(
                f,
                "a logout token needs the session-claim {} or the subject-claim {}",
                quoted(session_claim),
                quoted(subject_claim)
            ),

            Early { name, time, now, leeway } => write!(
                f,
                "{name} is {}, {} s ahead of the server's clock, and leeway is {leeway}",
                seconds(*time),
                seconds(time - now)
            ),
            Expired { exp, now, leeway } => write!(
                f,
                "the token expired at {}, {} s ago, and leeway is {leeway}",
                seconds(*exp),
                seconds(now - exp)
            ),
            TooLongLived { has_iat, has_exp, cap } => write!(
                f,
                "the token {} ({} s), and long-lived limit honours it no longer than its revocation \
                 would last",
                match (has_iat, has_exp) {
                    (true, true) => "is older than max-ttl",
                    (true, false) => "has no exp and is older than default-ttl",
                    (false, true) => "has no iat and its exp is beyond max-ttl",
                    (false, false) => "has neither iat nor exp, so it would outlast default-ttl",
                },
                seconds(*cap)
            ),
        }
    }
}

const SHARED_KEYS: &str = "keys from a URL may sign for others too";
const NO_TEMPLATES: &str = ": templates are not expanded, so list the issuer of each tenant";

/// As in Entra ID's metadata for several tenants: `.../{tenantid}/v2.0`.
pub(super) fn is_template(issuer: &str) -> bool {
    issuer.contains('{') && issuer.contains('}')
}

fn why_unknown(alg: &str) -> &'static str {
    match alg {
        _ if alg.eq_ignore_ascii_case("none") => "and an unsigned token is never accepted",
        _ if alg.starts_with("http") => "an XML URI, where a JWT has a name such as HS256",
        _ => "which is not supported",
    }
}

pub(super) fn either(values: &[String]) -> String {
    values.iter().map(|value| quoted(value)).collect::<Vec<_>>().join(" or ")
}
