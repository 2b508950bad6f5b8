//! The service's own figures. No label comes from a request.

use std::time::Duration;

use hyper::StatusCode;
use prometheus::core::Collector;
use prometheus::{
    HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGauge, Opts, Registry,
};

use super::config::{Config, METADATA_PATH};

const SECONDS: [f64; 9] = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.05, 0.25, 1.0, 2.5];

#[derive(Clone, Copy)]
pub enum Route {
    Check,
    Introspect,
    Revoke,
    Logout,
    Healthz,
    Readyz,
    Metrics,
    Metadata,
    Other,
}

impl Route {
    pub fn name(self) -> &'static str {
        match self {
            Self::Check => "/check",
            Self::Introspect => "/introspect",
            Self::Revoke => "/revoke",
            Self::Logout => "/logout",
            Self::Healthz => "/healthz",
            Self::Readyz => "/readyz",
            Self::Metrics => "/metrics",
            Self::Metadata => METADATA_PATH,
            Self::Other => "other",
        }
    }
}

pub struct Metrics {
    pub registry: Registry,
    requests: IntCounterVec,
    durations: HistogramVec,
    checks: IntCounterVec,
    pub connections: IntGauge,
    pub refused_connections: IntCounter,
    pub in_flight: IntGauge,
    pub unlogged: IntCounter,
    pub logouts_waiting: IntGauge,
    pub logouts_given_up: IntCounter,
    pub reload_failed: IntGauge,
}

impl Metrics {
    pub fn new() -> prometheus::Result<Self> {
        let registry = Registry::new_custom(Some("redis_jwt_http".into()), None)?;
        let counters = |name, help, labels| IntCounterVec::new(Opts::new(name, help), labels);
        let requests = counters("requests_total", "Answers.", &["route", "code"])?;
        let checks = counters("checks_total", "Verdicts of /check.", &["policy", "status"])?;
        let durations = HistogramOpts::new("request_duration_seconds", "The time to an answer.");
        let durations = HistogramVec::new(durations.buckets(SECONDS.into()), &["route"])?;
        let connections = IntGauge::new("connections", "Open connections.")?;
        let refused = IntCounter::new("refused_connections_total", "Past --max-connections.")?;
        let in_flight = IntGauge::new("requests_in_flight", "Requests that await an answer.")?;
        let unlogged = IntCounter::new("unlogged_total", "Log lines left out in a flood.")?;
        let waiting = IntGauge::new("logouts_waiting", "Logouts that are being repeated.")?;
        let given_up = IntCounter::new("logouts_given_up_total", "Logouts that were not applied.")?;
        let reload_failed = IntGauge::new("reload_failed", "1 if SIGHUP last met a bad file.")?;
        // Prometheus sees no increase in a series that begins with the first failure.
        for route in [Route::Check, Route::Introspect, Route::Revoke, Route::Logout] {
            requests.with_label_values(&[route.name(), "503"]);
        }
        requests.with_label_values(&[Route::Logout.name(), "400"]);
        Ok(Self {
            requests: register(&registry, requests)?,
            durations: register(&registry, durations)?,
            checks: register(&registry, checks)?,
            connections: register(&registry, connections)?,
            refused_connections: register(&registry, refused)?,
            in_flight: register(&registry, in_flight)?,
            unlogged: register(&registry, unlogged)?,
            logouts_waiting: register(&registry, waiting)?,
            logouts_given_up: register(&registry, given_up)?,
            reload_failed: register(&registry, reload_failed)?,
            registry,
        })
    }

    /// So that a policy which no token passes shows as a rate of 0, and not as nothing.
    pub fn expect_policies(&self, config: &Config) {
        for policy in config.policies.keys() {
            self.checks.with_label_values(&[policy.as_str(), "valid"]);
        }
    }

    pub fn count_request(&self, route: Route, code: StatusCode, took: Duration) {
        self.requests.with_label_values(&[route.name(), code.as_str()]).inc();
        self.durations.with_label_values(&[route.name()]).observe(took.as_secs_f64());
    }

    pub fn count_check(&self, policy: &str, status: &str) {
        self.checks.with_label_values(&[policy, status]).inc();
    }
}

pub fn register<C: Collector + Clone + 'static>(
    registry: &Registry,
    collector: C,
) -> prometheus::Result<C> {
    registry.register(Box::new(collector.clone())).map(|()| collector)
}
