//! `/check/<policy>`: forward authentication.

use hyper::{HeaderMap, StatusCode};

use super::challenge::{self, Problem};
use super::claims::{Object, header_value};
use super::config::Policy;
use super::credentials::{self, Credentials, NoToken, Scheme};
use super::reply::{self, Reply};
use super::service::Service;
use super::verdict::{self, Verdict};
use crate::redis::Failure;

/// The status is for the metrics, and the detail for the log.
struct Refusal {
    scheme: Scheme,
    problem: Problem,
    status: String,
    detail: String,
}

enum Denial {
    Refused(Refusal),
    Unavailable(Failure),
}

impl From<Failure> for Denial {
    fn from(failure: Failure) -> Self {
        Self::Unavailable(failure)
    }
}

fn refused(scheme: Scheme, problem: Problem, status: &str, detail: &str) -> Denial {
    Denial::Refused(Refusal { scheme, problem, status: status.into(), detail: detail.into() })
}

pub async fn answer(service: &Service, path: &str, headers: &HeaderMap) -> Reply {
    let (config, name) = (service.config(), path.split('/').nth(2).unwrap_or_default());
    let Some(policy) = config.policies.get(name) else {
        service.log.refusal("/check", "unknown-policy", "the path names no policy of --config");
        return reply::empty(StatusCode::NOT_FOUND);
    };
    match decide(service, policy, headers).await {
        Ok(payload) => {
            service.metrics.count_check(name, "valid");
            allow(service, policy, &payload)
        }
        Err(Denial::Refused(Refusal { scheme, problem, status, detail })) => {
            service.metrics.count_check(name, &status);
            if !detail.is_empty() {
                service.log.refusal(&policy.route, &status, &detail);
            }
            challenge::reply(policy, scheme, problem)
        }
        Err(Denial::Unavailable(failure)) => {
            service.metrics.count_check(name, "unavailable");
            service.unavailable(&policy.route, failure)
        }
    }
}

/// Returns a valid token's payload.
async fn decide(service: &Service, policy: &Policy, headers: &HeaderMap) -> Result<String, Denial> {
    let Credentials { scheme, token } = credentials::find(headers, policy).map_err(no_token)?;
    let verdict = match (scheme, &policy.resource) {
        (Scheme::Bearer, Some(resource)) if resource.requires_dpop => {
            let detail = "the token came as Bearer, and the policy has require-dpop";
            return Err(refused(scheme, Problem::Token, "bad-proof", detail));
        }
        (Scheme::Bearer, _) => verdict::check(service, &token, &policy.as_bearer).await?,
        (Scheme::Dpop, None) => {
            let detail = "the token came as DPoP, which needs the policy's resource";
            return Err(refused(Scheme::Bearer, Problem::NoToken, "no-token", detail));
        }
        (Scheme::Dpop, Some(resource)) => {
            let proof = credentials::proof(headers)
                .map_err(|detail| refused(scheme, Problem::Proof, "bad-proof", detail))?;
            let url = [&resource.origin, proof.path].concat();
            let operands = [proof.proof.into(), proof.method.into(), url];
            Box::pin(verdict::prove(service, &token, operands, &policy.with_proof)).await?
        }
    };
    let Verdict { status, detail, cause } = verdict;
    let problem = match (status.as_str(), cause.as_deref()) {
        ("valid", _) => return Ok(detail),
        ("forbidden", _) => Problem::Scope,
        // RFC 9449 section 7.1 counts a token that is bound to another key as the token's fault.
        ("bad-proof", cause) if cause != Some("other-key") => Problem::Proof,
        _ => Problem::Token,
    };
    Err(Denial::Refused(Refusal { scheme, problem, status, detail }))
}

fn no_token(why: NoToken) -> Denial {
    let (problem, status, detail) = match why {
        NoToken::Absent => (Problem::NoToken, "no-token", ""),
        NoToken::Unread(detail) => (Problem::NoToken, "no-token", detail),
        NoToken::Malformed => (Problem::Token, "malformed", "the credentials are no token"),
        NoToken::Several => (Problem::Request, "malformed", "the request has several tokens"),
    };
    refused(Scheme::Bearer, problem, status, detail)
}

/// Every header is sent, even if empty, so that it replaces one that the client made up.
fn allow(service: &Service, policy: &Policy, payload: &str) -> Reply {
    let Ok(claims) = Object::parse(payload) else {
        return service.unavailable(&policy.route, "a claim's name is no valid Unicode");
    };
    let mut reply = reply::empty(StatusCode::OK);
    for (name, path) in &policy.headers {
        reply.headers_mut().insert(name, header_value(claims.find(path)));
    }
    reply
}
