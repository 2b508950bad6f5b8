//! `GET /metrics`: the service's figures, and each node's `INFO jwt` as it is now.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use hyper::StatusCode;
use prometheus::proto::MetricFamily;
use prometheus::{CounterVec, GaugeVec, Opts, Registry, TEXT_FORMAT, TextEncoder};
use redis::cmd;
use tokio::time::Instant;

use super::metrics::register;
use super::reply::{self, Reply};
use super::service::Service;
use crate::redis::{Lane, Member, Redis, info, module_info};

/// The other numbers of `INFO jwt` only rise.
const GAUGES: [&str; 9] = [
    "entries",
    "realms",
    "keys",
    "cache_bytes",
    "bloom_items",
    "bloom_bytes",
    "scanning",
    "fetching",
    "lost_at",
];
const LABELS: [&str; 4] = ["version", "keys_fingerprint", "settings_fingerprint", "bloom_state"];

pub async fn answer(service: &Service) -> Reply {
    service.metrics.in_flight.set(service.rooms.in_flight() as i64);
    service.metrics.logouts_waiting.set(service.backlog.len() as i64);
    let text = families(visit_all(&service.redis).await).and_then(|of_nodes| {
        TextEncoder::new().encode_to_string(&[service.metrics.registry.gather(), of_nodes].concat())
    });
    match text {
        Ok(text) => reply::with_body(StatusCode::OK, TEXT_FORMAT, text),
        Err(error) => service.unavailable("/metrics", error),
    }
}

struct Visit {
    node: String,
    is_replica: bool,
    /// Empty if the node gave none.
    info: BTreeMap<String, String>,
    is_healthy: bool,
    /// How many replicas follow it.
    replicas: Option<u32>,
}

async fn visit_all(redis: &Redis) -> Vec<Visit> {
    let members = match redis.members(redis.deadline()).await {
        Ok(members) => members,
        Err(failure) => match redis.layout(Instant::now()).await {
            Ok(layout) => layout.primaries().into_iter().map(Member::primary).collect(),
            Err(_) => {
                let (node, info) = (failure.node, BTreeMap::new());
                return vec![Visit {
                    node,
                    is_replica: false,
                    info,
                    is_healthy: false,
                    replicas: None,
                }];
            }
        },
    };
    join_all(members.into_iter().map(|member| visit(member, redis.deadline()))).await
}

async fn visit(Member { node, is_replica }: Member, deadline: Instant) -> Visit {
    let replication = info(&node, "replication", deadline).await.unwrap_or_default();
    let is_replica_line = |(name, _): &(&String, &String)| name.starts_with("slave");
    let followers = replication.iter().filter(is_replica_line);
    let online = followers.filter(|(_, line)| line.contains("state=online")).count() as u32;
    let replicas = (!replication.is_empty()).then_some(online);
    let info = module_info(&node, deadline).await.unwrap_or_default();
    let is_healthy = node.call::<()>(Lane::Other, &cmd("JWT.HEALTH"), deadline).await.is_ok();
    Visit { node: node.to_string(), is_replica, info, is_healthy, replicas }
}

fn families(visits: Vec<Visit>) -> prometheus::Result<Vec<MetricFamily>> {
    let mut samples = Samples::default();
    for Visit { node, is_replica, info, is_healthy, replicas } in &visits {
        let of_node =
            [("node", &**node), ("role", if *is_replica { "replica" } else { "primary" })];
        samples.gauge("node_up", &of_node, !info.is_empty())?;
        samples.gauge("node_healthy", &of_node, *is_healthy)?;
        replicas.map_or(Ok(()), |count| samples.gauge("node_replicas", &of_node, count))?;
        if !info.is_empty() {
            let texts = LABELS.map(|name| (name, info.get(name).map_or("", String::as_str)));
            samples.gauge("node_info", &[&of_node[..], &texts].concat(), 1)?;
        }
        for (field, value) in info.iter().filter(|(field, _)| !LABELS.contains(&field.as_str())) {
            samples.field(field, value, &of_node)?;
        }
    }
    Ok(samples.registry.gather())
}

type Labels<'a> = &'a [(&'a str, &'a str)];

#[derive(Default)]
struct Samples {
    registry: Registry,
    gauges: BTreeMap<String, GaugeVec>,
    counters: BTreeMap<String, CounterVec>,
}

impl Samples {
    fn field(&mut self, field: &str, value: &str, of_node: Labels) -> prometheus::Result<()> {
        if let Some(realm) = field.strip_prefix("jwks_") {
            let labels = [of_node, &[("realm", realm)]].concat();
            for (part, name) in [("age=", "jwks_age_seconds"), ("failures=", "jwks_failures")] {
                let number =
                    value.split(',').find_map(|pair| pair.strip_prefix(part)?.parse().ok());
                number.map_or(Ok(()), |number: f64| self.gauge(name, &labels, number))?;
            }
            return Ok(());
        }
        match (field, value.parse::<f64>()) {
            ("last_reload_error", _) => self.gauge("reload_failed", of_node, value != "none"),
            ("state_file", _) => self.gauge("state_file_failed", of_node, value == "failed"),
            (_, Ok(number)) if GAUGES.contains(&field) => self.gauge(field, of_node, number),
            (_, Ok(number)) => self.counter(&format!("{field}_total"), of_node, number),
            (_, Err(_)) => Ok(()),
        }
    }

    fn gauge(
        &mut self,
        name: &str,
        labels: Labels,
        value: impl Into<f64>,
    ) -> prometheus::Result<()> {
        let (names, values): (Vec<_>, Vec<_>) = labels.iter().copied().unzip();
        if !self.gauges.contains_key(name) {
            let family = register(&self.registry, GaugeVec::new(options(name), &names)?)?;
            self.gauges.insert(name.into(), family);
        }
        self.gauges[name].with_label_values(&values).set(value.into());
        Ok(())
    }

    fn counter(&mut self, name: &str, labels: Labels, value: f64) -> prometheus::Result<()> {
        let (names, values): (Vec<_>, Vec<_>) = labels.iter().copied().unzip();
        if !self.counters.contains_key(name) {
            let family = register(&self.registry, CounterVec::new(options(name), &names)?)?;
            self.counters.insert(name.into(), family);
        }
        self.counters[name].with_label_values(&values).inc_by(value);
        Ok(())
    }
}

fn options(name: &str) -> Opts {
    Opts::new(name, "From a node's INFO jwt or JWT.HEALTH.").namespace("redis_jwt")
}
