//! Why a request has failed, in a sentence with the cure.

use std::io::ErrorKind;
use std::time::{Duration, SystemTime};

use ureq::Error;
use ureq::http::Response;

use super::proxy::ChosenProxy;
use crate::base::text::quoted;
use crate::keys::{KeyUrl, shown_url};

/// A longer pause would keep a withdrawn key in use, or a node without any.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(300);

pub(super) struct Failure {
    pub why: String,
    /// How long the server wants to be left alone.
    pub retry_after: Option<Duration>,
}

impl From<String> for Failure {
    fn from(why: String) -> Self {
        Self { why, retry_after: None }
    }
}

impl Failure {
    /// For any status but 200.
    pub fn of_response<B>(url: &KeyUrl, response: &Response<B>) -> Self {
        let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
        let status = response.status();
        let retry_after = header("retry-after").and_then(pause);
        let cure = match (status.as_u16(), retry_after) {
            (300..=399, _) => format!(
                "redirects are not followed, so if {} is right, set that URL",
                shown_url(header("location").unwrap_or_default())
            ),
            (_, Some(pause)) => format!("as it asks, the next fetch waits {} s", pause.as_secs()),
            (401 | 403, _) => "the module sends no credentials, so open this URL to the Redis \
                               host, or save the keys in key-file"
                .into(),
            (429, _) => "raise jwks-refresh, or the key server's rate limit".into(),
            (500.., _) => "the fault is the key server's, so see its log".into(),
            _ => "check the URL".into(),
        };
        Self { why: format!("HTTP {status} from {}: {cure}", url.shown()), retry_after }
    }

    pub fn of_transport(url: &KeyUrl, proxy: Option<&ChosenProxy>, error: Error) -> Self {
        let target = match proxy {
            Some(ChosenProxy { variable, proxy }) => {
                format!("{} by way of {variable} {}:{}", url.shown(), proxy.host(), proxy.port())
            }
            None => url.shown(),
        };
        format!("{target}: {}", describe(&error)).into()
    }
}

fn describe(error: &Error) -> String {
    let unknown_host = "the host's name was not found: check its spelling, and this machine's DNS";
    match error {
        Error::Timeout(_) => {
            "timeout: check the firewall, and whether the server needs HTTPS_PROXY".into()
        }
        Error::HostNotFound => unknown_host.into(),
        Error::ConnectProxyFailed(why) => format!(
            "the proxy gave no tunnel ({}): check its rules and credentials, or list the host in \
             NO_PROXY",
            quoted(why)
        ),
        Error::Protocol(_) => "the answer is not HTTP: check the port and the scheme".into(),
        Error::Io(error) => {
            match (error.get_ref().and_then(|inner| inner.downcast_ref()), error.kind()) {
                (Some(rustls::Error::General(why)), _) => why.clone(),
                (Some(rustls::Error::InvalidMessage(_)), _) => {
                    "the answer is not TLS: check the port, and whether it serves http://".into()
                }
                (Some(other), _) => format!(
                    "TLS failed ({other}): the server must offer TLS 1.2 or 1.3 with ECDHE, and ask \
                 for no client certificate"
                ),
                (_, ErrorKind::ConnectionRefused) => {
                    "the connection was refused: check the host and the port".into()
                }
                (_, ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset) => {
                    "the server disconnected before the answer's end: check the scheme, and its log"
                        .into()
                }
                (_, ErrorKind::FileTooLarge) => {
                    format!("{error}: check that it is the URL of the keys")
                }
                // The standard library has no kind for it.
                _ if error.to_string().contains("lookup address") => unknown_host.into(),
                _ => format!("{error}: check the URL, and the network on the way"),
            }
        }
        other => format!("{other}: check the URL"),
    }
}

/// RFC 9110 section 10.2.3: seconds, or a date.
fn pause(header: &str) -> Option<Duration> {
    let until_date =
        || httpdate::parse_http_date(header).ok()?.duration_since(SystemTime::now()).ok();
    let asked = header.parse().ok().map(Duration::from_secs).or_else(until_date)?;
    Some(asked.min(MAX_RETRY_AFTER))
}
