//! `POST /revoke` (RFC 7009) and `POST /logout` (OpenID Connect Back-Channel Logout).
//!
//! Both try every realm, and report success only if no realm may still accept the token.

use futures_util::future::join_all;
use hyper::StatusCode;

use super::form::{BadForm, Form};
use super::reply::{self, Reply};
use super::service::Service;
use crate::redis::Failure;
use crate::token::TokenCommand;

type Outcome = Result<i64, Failure>;

enum Ending<'a> {
    Done,
    /// No realm accepts the token, so there is nothing to end.
    Refused,
    Uncertain(&'a Failure),
}

pub async fn revoke(service: &Service, form: &Form) -> Result<Reply, BadForm> {
    let token = form.required("token")?;
    let outcomes = in_each_realm(service, |realm| async move {
        match send(service, "JWT.REVOKE", token, realm, &["SESSION"]).await {
            Err(failure) if failure.has_code("JWTNOSESSION") => {
                send(service, "JWT.REVOKE", token, realm, &[]).await
            }
            outcome => outcome,
        }
    });
    Ok(match conclude(service, "/revoke", &outcomes.await) {
        Ending::Done | Ending::Refused => reply::empty(StatusCode::OK),
        Ending::Uncertain(failure) => service.unavailable("/revoke", failure),
    })
}

pub async fn logout(service: &Service, form: &Form) -> Result<Reply, BadForm> {
    let token = form.required("logout_token")?;
    let outcomes = in_each_realm(service, |realm| send(service, "JWT.LOGOUT", token, realm, &[]));
    Ok(match conclude(service, "/logout", &outcomes.await) {
        Ending::Done => reply::empty(StatusCode::OK),
        Ending::Refused => reply::invalid_request("the logout token is not valid"),
        Ending::Uncertain(failure) => service.unavailable("/logout", failure),
    })
}

fn in_each_realm<'a, F: Future<Output = Outcome>>(
    service: &'a Service,
    work: impl Fn(&'a str) -> F,
) -> impl Future<Output = Vec<Outcome>> {
    join_all(service.config.realms.iter().map(|realm| work(realm)).collect::<Vec<_>>())
}

async fn send(
    service: &Service,
    name: &'static str,
    token: &str,
    realm: &str,
    more: &[&str],
) -> Outcome {
    let options = [more, &["BY", "redis-jwt serve", "REALM", realm]].concat();
    let options: Vec<_> = options.into_iter().map(String::from).collect();
    TokenCommand { name, token, options: &options }.send_patiently(&service.redis, |_| false).await
}

fn conclude<'a>(service: &Service, route: &str, outcomes: &'a [Outcome]) -> Ending<'a> {
    let failures = || outcomes.iter().filter_map(|outcome| outcome.as_ref().err());
    if let Some(failure) = failures().find(|failure| !is_refusal(failure)) {
        return Ending::Uncertain(failure);
    }
    // From here on, one tenant's issuer that is down must not fail another tenant's tokens.
    if outcomes.iter().any(Result::is_ok) {
        return Ending::Done;
    }
    // The token would be valid as soon as a later fetch brings its key.
    if let Some(failure) = failures().find(|failure| failure.has_code("JWTFETCHPUTOFF")) {
        return Ending::Uncertain(failure);
    }
    failures().for_each(|failure| service.log.refusal(route, "invalid", &failure.message));
    Ending::Refused
}

/// Whether the realm does not accept this token, and no fetch that is under way can change that.
///
/// A realm that takes no logouts says so before it verifies, so to anybody's token. That is no
/// outage.
fn is_refusal(failure: &Failure) -> bool {
    ["JWTINVALID", "JWTFETCHPUTOFF", "JWTNOLOGOUT"].iter().any(|code| failure.has_code(code))
}
