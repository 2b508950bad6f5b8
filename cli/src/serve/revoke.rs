//! `POST /revoke` (RFC 7009). It reports success only if the token is dead, or never was alive.

use hyper::StatusCode;

use super::ending::{self, Ending, Kind};
use super::form::{BadForm, Form};
use super::reply::{self, Reply};
use super::service::Service;

const ROUTE: &str = "/revoke";

pub async fn answer(service: &Service, form: &Form) -> Result<Reply, BadForm> {
    match ending::end(service, Kind::Revocation, form.required("token")?).await {
        Ending::Done => {}
        // The token's own entry is written all the same.
        Ending::NoEffect(failure) => service.log.refusal(ROUTE, "no-effect", &failure.message),
        Ending::Refused { status, detail } => service.log.refusal(ROUTE, &status, &detail),
        Ending::KeyPending(failure) | Ending::Uncertain(failure) => {
            return Ok(service.unavailable(ROUTE, failure));
        }
    }
    Ok(reply::empty(StatusCode::OK))
}
