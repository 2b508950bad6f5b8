//! `redis-jwt serve`. It keeps no verdicts, and answers 503 whenever the module does not decide.

mod challenge;
mod check;
mod claims;
mod config;
mod connection;
mod credentials;
mod ending;
mod form;
mod introspect;
mod listener;
mod log;
mod logout;
mod metadata;
mod metrics;
mod node_metrics;
mod readiness;
mod reply;
mod revoke;
mod rooms;
mod routes;
mod service;
mod verdict;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use config::Config;
use service::Service;

use crate::redis::{self, Redis};

/// So that the caller has its 503 within a second.
const REDIS_PATIENCE: Duration = Duration::from_millis(800);

/// Answer a gateway's question "may this request pass?" over HTTP
///
/// Point nginx, Traefik, Caddy or Envoy at /check/default. It also serves /introspect, /revoke,
/// /logout, /healthz, /readyz, /metrics and a resource's OAuth metadata. On SIGHUP it reads its file
/// again. On SIGTERM it finishes its requests, and exits.
#[derive(clap::Args)]
pub struct Options {
    /// Where to listen, for plain HTTP
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:8480")]
    listen: String,
    /// A TOML file of policies and clients. Without it, the one policy `default` demands nothing.
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Further connections get a 503
    #[arg(long, value_name = "COUNT", default_value_t = 20_000)]
    max_connections: u32,
    /// Further requests of one kind get a 503, while that many wait for Redis
    #[arg(long, value_name = "COUNT", default_value_t = 10_000)]
    max_in_flight: u32,
}

pub async fn run(redis: &redis::Options, options: Options) -> anyhow::Result<()> {
    let config = Config::load(options.config.as_deref())?;
    let redis = Redis::open(redis, REDIS_PATIENCE)?;
    let _flushed_on_drop = log::start();
    let service = Arc::new(Service::new(config, redis, &options)?);
    listener::run(service, &options.listen, options.max_connections).await
}
