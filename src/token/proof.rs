//! A DPoP proof (RFC 9449 sections 4.3 and 7), apart from whether it was used before.

use std::borrow::Cow;
use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use fluent_uri::Uri;
use ring::digest::{SHA256, digest};

use super::claims::Claims;
use super::jws::Jws;
use super::payload::claim;
use super::purpose::same_media_type;
use super::rejection::Rejection;
use super::settings::RealmSettings;
use super::times::read_time;
use crate::base::json::{Json, Object};
use crate::base::text::quoted;
use crate::base::time::{Millis, seconds};
use crate::keys::{Algorithm, ProofKey};

const MAX_PROOF_BYTES: usize = 8 << 10;

/// What came with a token.
#[derive(Clone, Copy, Debug, Default)]
pub struct Request<'a> {
    pub proof: &'a [u8],
    pub method: &'a [u8],
    pub url: &'a [u8],
}

/// One that the token's holder has made for this request.
#[derive(Debug)]
pub struct Proof {
    /// A digest of its key and its `jti`.
    pub id: String,
    iat: Millis,
    window: Millis,
}

#[derive(Clone, Debug, PartialEq)]
pub enum BadProof {
    Unbound,
    Absent,
    TooLong,
    Malformed(Box<Rejection>),
    WrongTyp,
    WrongAlg(String),
    UnusableKey(String),
    OtherKey,
    Lacks(&'static str),
    /// The claim, what the proof has, and what the request has.
    OtherRequest(&'static str, String, String),
    OtherToken,
    OutOfTime {
        ahead: Millis,
        window: Millis,
    },
    Forged,
    Used,
}

impl Proof {
    /// The signature comes last, since all else is cheap.
    pub fn check(
        request: Request,
        (token, claims): (&[u8], &Claims),
        settings: &RealmSettings,
        now: Millis,
    ) -> Result<Self, BadProof> {
        let jkt = claims.finder(1).find("/cnf/jkt")?.and_then(Json::string);
        let jkt = jkt.ok_or(BadProof::Unbound)?;
        let jws = match request.proof.trim_ascii() {
            [] => return Err(BadProof::Absent),
            proof if proof.len() > MAX_PROOF_BYTES => return Err(BadProof::TooLong),
            proof => Jws::parse(proof)?,
        };
        let (key, algorithm) = key_of(&jws)?;
        if key.thumbprint != jkt {
            return Err(BadProof::OtherKey);
        }
        let payload = jws.unverified_payload()?;
        check_request(&payload, request, token)?;
        let id = digest(&SHA256, [&*jkt, &text(&payload, "jti")?].concat().as_bytes());
        let proof = Self {
            id: hex::encode(&id.as_ref()[..16]),
            iat: read_time(&payload, "iat")?.ok_or(BadProof::Lacks("iat"))?,
            window: settings.proof_window.millis(),
        };
        proof.check_time(now)?;
        let verifier = key.verifier(algorithm).map_err(BadProof::UnusableKey)?;
        if verifier.verifies(jws.signed, &jws.signature) {
            Ok(proof)
        } else {
            Err(BadProof::Forged)
        }
    }

    pub fn check_time(&self, now: Millis) -> Result<(), BadProof> {
        let Self { iat, window, .. } = *self;
        match (iat - window..self.ends()).contains(&now) {
            true => Ok(()),
            false => Err(BadProof::OutOfTime { ahead: iat - now, window }),
        }
    }

    /// From then on its age refuses it.
    pub fn ends(&self) -> Millis {
        self.iat + self.window + 1
    }
}

fn key_of(jws: &Jws) -> Result<(ProofKey, Algorithm), BadProof> {
    let header = &jws.header;
    if !header.typ.as_deref().is_some_and(|typ| same_media_type(typ, "dpop+jwt")) {
        return Err(BadProof::WrongTyp);
    }
    let algorithm = Algorithm::named(&header.alg).filter(|_| !header.alg.starts_with("HS"));
    let algorithm = algorithm.ok_or_else(|| BadProof::WrongAlg(header.alg.clone()))?;
    let jwk = jws.header_member("jwk")?.ok_or(BadProof::Lacks("jwk"))?;
    Ok((ProofKey::read(jwk.raw()).map_err(BadProof::UnusableKey)?, algorithm))
}

fn check_request(payload: &Object, request: Request, token: &[u8]) -> Result<(), BadProof> {
    let [method, url] = [request.method, request.url].map(String::from_utf8_lossy);
    let (htm, htu) = (text(payload, "htm")?, text(payload, "htu")?);
    if htm != method {
        return Err(BadProof::OtherRequest("htm", htm.into(), method.into()));
    }
    let [htu, url] = [&htu, &url].map(|url| url.split(['?', '#']).next().unwrap_or_default());
    if htu != url && normalised(htu).is_none_or(|htu| Some(htu) != normalised(url)) {
        return Err(BadProof::OtherRequest("htu", htu.into(), url.into()));
    }
    let is_for_token = text(payload, "ath")? == URL_SAFE_NO_PAD.encode(digest(&SHA256, token));
    if is_for_token { Ok(()) } else { Err(BadProof::OtherToken) }
}

/// RFC 3986 sections 6.2.2 and 6.2.3.
fn normalised(url: &str) -> Option<String> {
    let url = Uri::parse(Some(url).filter(|url| url.len() <= MAX_PROOF_BYTES)?).ok()?.normalize();
    Some(format!("{url}{}", if url.path().is_empty() { "/" } else { "" }))
}

fn text<'a>(payload: &'a Object, name: &'static str) -> Result<Cow<'a, str>, BadProof> {
    let text = claim(payload, name)?.and_then(Json::string);
    text.filter(|text| !text.is_empty()).ok_or(BadProof::Lacks(name))
}

impl From<Rejection> for BadProof {
    fn from(why: Rejection) -> Self {
        Self::Malformed(why.into())
    }
}

impl fmt::Display for BadProof {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unbound => {
                f.write_str("the token has no cnf.jkt, so no proof goes with it: use JWT.CHECK")
            }
            Self::Absent => f.write_str("the proof is empty: send the request's DPoP header"),
            Self::TooLong => write!(f, "the proof is longer than {MAX_PROOF_BYTES} bytes"),
            Self::Malformed(why) => write!(f, "the proof is malformed: {why}"),
            Self::WrongTyp => f.write_str("the proof's typ is not dpop+jwt"),
            Self::WrongAlg(alg) => {
                write!(f, "the proof's alg is {}, and it takes a public key's", quoted(alg))
            }
            Self::UnusableKey(why) => write!(f, "the proof's jwk is unusable, since {why}"),
            Self::OtherKey => f.write_str("the proof's key is not the one in the token's cnf.jkt"),
            Self::Lacks(name) => write!(f, "the proof has no {name}"),
            Self::OtherRequest(name, has, wanted) => {
                let (has, wanted) = (quoted(has), quoted(wanted));
                write!(f, "the proof's {name} is {has}, and the request has {wanted}")
            }
            Self::OtherToken => f.write_str("the proof's ath is that of another token"),
            Self::OutOfTime { ahead, window } => write!(
                f,
                "the proof's iat is {} s {} the server's clock, and proof-window is {}",
                seconds(ahead.abs()),
                if *ahead > 0 { "ahead of" } else { "behind" },
                seconds(*window)
            ),
            Self::Forged => f.write_str("the proof's signature does not match its jwk"),
            Self::Used => f.write_str("the proof was used before: each request needs a new one"),
        }
    }
}
