//! One fetch of a realm's keys: a request to its key URL, after one for the metadata that names it.

use std::env;
use std::time::Duration;

use flate2::read::MultiGzDecoder;
use ureq::Agent;
use ureq::config::Config;
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{
    ConnectProxyConnector, Connector, SocksConnector, TcpConnector,
};

use super::fetch_failure::Failure;
use super::proxy;
use super::tls::{SystemRoots, Tls};
use crate::base::text::{self, quoted, read_limited};
use crate::keys::{Certificates, KeySet, KeyUrl, Metadata, Publisher};

const TIMEOUT: Duration = Duration::from_secs(5);

/// A waiting fetch holds these buffers, and they count against `maxmemory`. The input buffer must
/// take an answer's whole head.
const INPUT_BUFFER: usize = 32 << 10;
const OUTPUT_BUFFER: usize = 8 << 10;

/// Kubernetes and others answer 406 unless their own type is asked for.
const ACCEPT: &str = "application/json, application/jwk-set+json, */*;q=0.1";
const GZIP_START: [u8; 2] = [0x1f, 0x8b];

#[derive(Clone, PartialEq)]
pub(super) struct Endpoint {
    pub publisher: Publisher,
    /// From `jwks-ca-file`. Without them the system's roots count.
    pub roots: Option<Certificates>,
}

impl Endpoint {
    /// Returns the keys, and the document that they were read from.
    pub fn fetch(&self, system_roots: &SystemRoots) -> Result<(KeySet, Vec<u8>), Failure> {
        let answer_of = |url: &KeyUrl, why| format!("the answer of {}: {why}", url.shown());
        let (mut url, mut metadata) = (self.publisher.url.clone(), None);
        if let Some(discovery) = &self.publisher.discovery {
            let document = self.get(&url, system_roots)?;
            let found = Metadata::parse(&document).map_err(|why| answer_of(&url, why))?;
            (url, metadata) = (discovery.key_url(&found)?, Some(found));
        }
        let document = self.get(&url, system_roots)?;
        let keys = KeySet::parse_published(&document).map_err(|why| answer_of(&url, why))?;
        Ok((KeySet { metadata, ..keys }, document))
    }

    fn get(&self, url: &KeyUrl, system_roots: &SystemRoots) -> Result<Vec<u8>, Failure> {
        let proxy = proxy::choose(url, |name| env::var(name).ok())?;
        let failed = |error| Failure::of_transport(url, proxy.as_ref(), error);
        let agent = self.agent(proxy.as_ref().map(|route| route.proxy.clone()), system_roots);
        let request = agent.get(url.uri()).header("Accept", ACCEPT);
        let response = request.header("Accept-Encoding", "gzip").call().map_err(failed)?;
        if response.status() != 200 {
            return Err(Failure::of_response(url, &response));
        }
        let (head, body) = response.into_parts();
        let body = read_limited(body.into_reader()).map_err(|error| failed(error.into()))?;
        let encoding = head.headers.get("content-encoding").and_then(|name| name.to_str().ok());
        let unpacked = match encoding {
            // Object stores serve a packed file whatever was asked for, and may not label it.
            _ if body.starts_with(&GZIP_START) => read_limited(MultiGzDecoder::new(&body[..]))
                .map_err(|error| format!("does not unpack: {error}; check the URL")),
            Some(name) if text::decode(&body).is_none() => {
                Err(format!("is encoded as {}: have it sent plain or as gzip", quoted(name)))
            }
            _ => Ok(body),
        };
        Ok(unpacked.map_err(|why| format!("the answer of {} {why}", url.shown()))?)
    }

    fn agent(&self, proxy: Option<ureq::Proxy>, system_roots: &SystemRoots) -> Agent {
        let config = Config::builder()
            .timeout_global(Some(TIMEOUT))
            .input_buffer_size(INPUT_BUFFER)
            .max_response_header_size(INPUT_BUFFER - 1)
            .output_buffer_size(OUTPUT_BUFFER)
            .max_redirects(0)
            .http_status_as_error(false)
            .proxy(proxy)
            .user_agent(concat!("redis-jwt/", env!("CARGO_PKG_VERSION")));
        let connector = SocksConnector::default();
        let connector = Connector::<()>::chain(connector, ConnectProxyConnector::default())
            .chain(TcpConnector::default())
            .chain(Tls::trusting(self.roots.as_ref(), system_roots));
        Agent::with_parts(config.build(), connector, DefaultResolver::default())
    }
}
