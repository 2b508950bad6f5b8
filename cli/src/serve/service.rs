//! What all requests share.

use std::path::PathBuf;
use std::sync::{Arc, RwLock};

use super::Options;
use super::config::Config;
use super::log::Log;
use super::logout::Backlog;
use super::metrics::Metrics;
use super::reply::{self, Reply};
use super::rooms::{Rooms, Uploads};
use super::verdict::Known;
use crate::redis::Redis;

pub struct Service {
    config: RwLock<Arc<Config>>,
    config_file: Option<PathBuf>,
    pub redis: Redis,
    pub metrics: Metrics,
    pub log: Log,
    pub rooms: Rooms,
    pub uploads: Uploads,
    pub known: Known,
    pub backlog: Backlog,
}

impl Service {
    pub fn new(config: Config, redis: Redis, options: &Options) -> anyhow::Result<Self> {
        let metrics = Metrics::new()?;
        metrics.expect_policies(&config);
        Ok(Self {
            config: Arc::new(config).into(),
            config_file: options.config.clone(),
            redis,
            log: Log::new(metrics.unlogged.clone()),
            metrics,
            rooms: Rooms::new(options.max_in_flight as usize),
            uploads: Uploads::new(options.max_connections as usize),
            known: Known::new(),
            backlog: Backlog::new(),
        })
    }

    /// A request keeps the one that it began with.
    pub fn config(&self) -> Arc<Config> {
        self.config.read().expect("no holder panics").clone()
    }

    pub fn reload(&self) {
        let Some(path) = &self.config_file else {
            return tracing::info!("there is no --config to read again");
        };
        let reloaded = self.config().reload(path);
        self.metrics.reload_failed.set(reloaded.is_err().into());
        match reloaded {
            Ok(config) => {
                self.metrics.expect_policies(&config);
                *self.config.write().expect("no holder panics") = config.into();
                tracing::info!("read {} again", path.display());
            }
            Err(error) => tracing::error!(why = format!("{error:#}"), "the old policies stay"),
        }
    }

    pub fn unavailable(&self, route: &str, why: impl ToString) -> Reply {
        self.log.outage(route, &why.to_string());
        reply::unavailable()
    }
}
