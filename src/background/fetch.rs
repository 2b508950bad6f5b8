//! One request to a key URL.

use std::sync::Arc;
use std::time::Duration;

use ureq::config::Config;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

use crate::base::text::read_limited;
use crate::keys::{Certificates, KeySet, KeyUrl, Origin};

const TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone, PartialEq)]
pub(super) struct Endpoint {
    pub url: KeyUrl,
    /// From `jwks-ca-file`. Without them the system's roots count.
    pub roots: Option<Certificates>,
}

impl Endpoint {
    pub fn fetch(&self) -> Result<KeySet, String> {
        let request = self.agent().get(self.url.uri()).header("Accept", "application/json");
        let response = request.call().map_err(|error| error.to_string())?;
        match response.status() {
            status if status.is_redirection() => {
                Err(format!("HTTP {status} and redirects are not followed"))
            }
            status if status != 200 => Err(format!("HTTP {status}")),
            _ => {
                let document = read_limited(response.into_body().into_reader());
                KeySet::parse(&document.map_err(|error| error.to_string())?, Origin::Url)
            }
        }
    }

    fn agent(&self) -> Agent {
        let roots = match &self.roots {
            Some(roots) => roots.to_vec(),
            None => rustls_native_certs::load_native_certs()
                .certs
                .iter()
                .map(|der| der.to_vec())
                .collect(),
        };
        let roots: Vec<_> = roots.iter().map(|der| Certificate::from_der(der).to_owned()).collect();
        #[expect(deprecated, reason = "it lacks post-quantum secrecy, and these keys are public")]
        let provider = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::new_with_certs(&roots))
            .unversioned_rustls_crypto_provider(Arc::new(provider));
        Config::builder()
            .timeout_global(Some(TIMEOUT))
            .max_redirects(0)
            .http_status_as_error(false)
            // Plain HTTP is allowed only because it never leaves the machine.
            .proxy(Proxy::try_from_env().filter(|_| !self.url.is_loopback()))
            .user_agent(concat!("redis-jwt/", env!("CARGO_PKG_VERSION")))
            .tls_config(tls.build())
            .build()
            .into()
    }
}
