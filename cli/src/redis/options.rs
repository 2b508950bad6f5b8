//! Where Redis is, and how to log in.

use std::path::PathBuf;

use anyhow::{Context, anyhow, ensure};
use redis::io::tcp::TcpSettings;
use redis::{
    Client, ClientTlsConfig, ConnectionAddr, ConnectionInfo, IntoConnectionInfo, ProtocolVersion,
    RedisConnectionInfo, TlsCertificates,
};

use crate::text::read_file;

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Reaching Redis")]
#[group(id = "reaching-redis")]
pub struct Options {
    /// A server, or any node of a cluster: redis://[user:password@]host[:port][/db], rediss:// for
    /// TLS, or unix:///path[?user=...&pass=...]. Repeat it for more Sentinels, or under `serve` for more nodes.
    #[arg(long = "redis", value_name = "URL", global = true, env = "REDIS_URL")]
    #[arg(hide_env_values = true, default_value = "redis://127.0.0.1:6379")]
    urls: Vec<String>,
    /// The URL is a Sentinel's, and this is the name of its primary
    #[arg(long, value_name = "NAME", global = true)]
    sentinel: Option<String>,
    /// The Sentinels' own user, if it is not the URL's
    #[arg(long, value_name = "NAME", global = true, env = "SENTINEL_USER")]
    sentinel_user: Option<String>,
    /// The Sentinels' own password, if it is not the URL's
    #[arg(long, value_name = "PASSWORD", global = true, env = "SENTINEL_PASSWORD")]
    #[arg(hide_env_values = true)]
    sentinel_password: Option<String>,
    /// For TLS: the CA certificates to trust, in place of the system's
    #[arg(long, value_name = "FILE", global = true)]
    cacert: Option<PathBuf>,
    /// For TLS: a client certificate
    #[arg(long, value_name = "FILE", global = true)]
    cert: Option<PathBuf>,
    /// For TLS: the client certificate's private key
    #[arg(id = "tls_key", long = "key", alias = "tls-key", value_name = "FILE", global = true)]
    key: Option<PathBuf>,
}

/// The options, with their files read.
pub(super) struct Target {
    /// Never empty. Nodes that are found later are reached in the same way as the first.
    pub seeds: Vec<ConnectionInfo>,
    pub sentinel: Option<SentinelTarget>,
}

pub(super) struct SentinelTarget {
    pub primary_name: String,
    pub login: RedisConnectionInfo,
}

impl Options {
    /// Several Sentinels lead to one primary, since it has a name.
    pub fn names_one_place(&self) -> bool {
        self.urls.len() == 1 || self.sentinel.is_some()
    }

    /// For a second server, with the same TLS files if it speaks TLS.
    pub fn with_url(&self, url: &str) -> Self {
        let file = |file: &Option<PathBuf>| file.clone().filter(|_| url.starts_with("rediss:"));
        let (cacert, cert, key) = (file(&self.cacert), file(&self.cert), file(&self.key));
        Self { urls: vec![url.into()], cacert, cert, key, ..Self::default() }
    }

    pub(super) fn target(&self) -> anyhow::Result<Target> {
        let seeds: Vec<_> = self.urls.iter().map(|url| self.seed(url)).collect::<Result<_, _>>()?;
        let sentinel = self.sentinel.clone().map(|primary_name| SentinelTarget {
            primary_name,
            login: self.sentinel_login(seeds[0].redis_settings()),
        });
        Ok(Target { seeds, sentinel })
    }

    fn seed(&self, url: &str) -> anyhow::Result<ConnectionInfo> {
        // The parser's own message could quote the password.
        let info = url.trim().into_connection_info().map_err(|_| {
            anyhow!(
                "a server's address is no URL such as redis://host:6379, rediss://host or \
                 unix:///path. In a password, write / as %2F, # as %23 and ? as %3F."
            )
        })?;
        let settings = info.redis_settings().clone().set_skip_set_lib_name();
        let info = info
            .set_redis_settings(settings.set_protocol(ProtocolVersion::RESP2))
            .set_tcp_settings(TcpSettings::default().set_nodelay(true));
        if matches!(info.addr(), ConnectionAddr::TcpTls { .. }) {
            let client = Client::build_with_tls(info, self.certificates()?);
            return Ok(client.context("cannot set up TLS")?.get_connection_info().clone());
        }
        let has_tls_files = [&self.cacert, &self.cert, &self.key].iter().any(|file| file.is_some());
        ensure!(!has_tls_files, "--cacert, --cert and --key need a URL that starts with rediss://");
        Ok(info)
    }

    fn certificates(&self) -> anyhow::Result<TlsCertificates> {
        let read = |path: &Option<PathBuf>| path.as_deref().map(read_file).transpose();
        ensure!(self.cert.is_some() == self.key.is_some(), "--cert and --key go together");
        let client_tls = read(&self.cert)?
            .zip(read(&self.key)?)
            .map(|(client_cert, client_key)| ClientTlsConfig { client_cert, client_key });
        Ok(TlsCertificates { client_tls, root_cert: read(&self.cacert)? })
    }

    fn sentinel_login(&self, of_url: &RedisConnectionInfo) -> RedisConnectionInfo {
        let Some(password) = &self.sentinel_password else { return of_url.clone().set_db(0) };
        let login = anonymous().set_password(password);
        self.sentinel_user.iter().fold(login, RedisConnectionInfo::set_username)
    }
}

pub(super) fn anonymous() -> RedisConnectionInfo {
    RedisConnectionInfo::default().set_skip_set_lib_name()
}
