//! A policy's 401 and 403, with their `WWW-Authenticate` (RFC 6750, RFC 9449 and RFC 9728).

use hyper::StatusCode;
use hyper::header::{HeaderValue, WWW_AUTHENTICATE};

use super::config::{PROOF_ALGORITHMS, Policy};
use super::credentials::Scheme;
use super::reply::{self, Reply};

#[derive(Clone, Copy, PartialEq)]
pub enum Problem {
    NoToken,
    /// Its answer is not the RFC's 400, which nginx would turn into a 500.
    Request,
    Token,
    Proof,
    Scope,
}

impl Problem {
    /// RFC 6750 section 3.1: without credentials there is none.
    fn code(self) -> Option<&'static str> {
        match self {
            Self::NoToken => None,
            Self::Request => Some("invalid_request"),
            Self::Token => Some("invalid_token"),
            Self::Proof => Some("invalid_dpop_proof"),
            Self::Scope => Some("insufficient_scope"),
        }
    }
}

pub fn reply(policy: &Policy, scheme: Scheme, problem: Problem) -> Reply {
    let is_forbidden = problem == Problem::Scope;
    let mut line = challenge(policy, scheme, problem);
    // MCP clients read only a line that starts with Bearer, and nginx 1.22 drops a second line.
    if scheme == Scheme::Bearer && policy.resource.is_some() && !is_forbidden {
        line = format!("{line}, {}", challenge(policy, Scheme::Dpop, Problem::NoToken));
    }
    let mut reply =
        reply::empty(if is_forbidden { StatusCode::FORBIDDEN } else { StatusCode::UNAUTHORIZED });
    let line = HeaderValue::try_from(line).expect("scopes and resources are printable");
    reply.headers_mut().insert(WWW_AUTHENTICATE, line);
    reply
}

fn challenge(policy: &Policy, scheme: Scheme, problem: Problem) -> String {
    let names_scope = problem == Problem::Scope || policy.resource.is_some();
    let parameters = [
        ("error", problem.code().map(String::from)),
        ("algs", (scheme == Scheme::Dpop).then(|| PROOF_ALGORITHMS.join(" "))),
        ("resource_metadata", policy.resource.as_ref().map(|resource| resource.metadata_url())),
        ("scope", (names_scope && !policy.scopes.is_empty()).then(|| policy.scopes.join(" "))),
    ];
    let parameter = |(name, value): (_, Option<String>)| Some(format!(r#" {name}="{}""#, value?));
    let parameters: Vec<_> = parameters.into_iter().filter_map(parameter).collect();
    let name = if scheme == Scheme::Dpop { "DPoP" } else { "Bearer" };
    format!("{name}{}", parameters.join(","))
}
