//! `redis-jwt status`.

mod slots;

use std::collections::BTreeMap;

use futures_util::future::join_all;
use percent_encoding::percent_decode_str;
use redis::cmd;
use serde::Serialize;

use super::moment;
use super::output::{Output, Row, word};
use super::ownership::Ownership;
use crate::redis::{Failure, Info, Lane, Member, Redis, info, module_info};

/// What all nodes should have in common: its name here, and its field of `INFO jwt`.
const SHARED: [(&str, &str); 3] =
    [("version", "version"), ("keys", "keys_fingerprint"), ("settings", "settings_fingerprint")];

/// A replica reports to its primary every second.
const MAX_LAG_SECONDS: u32 = 2;

#[derive(Serialize)]
struct Key {
    realm: String,
    kid: Option<String>,
    thumbprint: Option<String>,
}

#[derive(Serialize)]
struct Status {
    node: String,
    role: &'static str,
    /// `ok`, `failed`, or `standby` for a cluster's replica, which serves no checks.
    health: &'static str,
    error: Option<String>,
    version: Option<String>,
    keys_fingerprint: Option<String>,
    settings_fingerprint: Option<String>,
    /// Unix seconds.
    lost_at: Option<i64>,
    keys: Vec<Key>,
    warnings: Vec<String>,
    /// Where it is not like most of the nodes.
    differs: Vec<&'static str>,
    differing_settings: Vec<String>,
    #[serde(skip)]
    setting_digests: BTreeMap<String, String>,
    #[serde(skip)]
    serves_checks: bool,
    #[serde(skip)]
    node_width: usize,
}

impl Status {
    async fn of(redis: &Redis, member: &Member, is_cluster: bool, node_width: usize) -> Self {
        let (node, deadline) = (&member.node, redis.deadline());
        let serves_checks = !(is_cluster && member.is_replica);
        let (mut module, mut replication) = (Info::new(), Info::new());
        let health = async {
            replication = info(node, "replication", deadline).await?;
            module = module_info(node, deadline).await?;
            if replication.get("master_link_status").is_some_and(|link| link != "up") {
                return Err(Failure::new(node, "it is cut off from its primary"));
            }
            if serves_checks {
                node.call(Lane::Other, &cmd("JWT.HEALTH"), deadline).await
            } else {
                Ok(())
            }
        };
        let health = health.await;
        let is_replica = replication.get("role").map_or(member.is_replica, |role| role != "master");
        let lost_at = module.get("lost_at").and_then(|at| at.parse().ok()).filter(|&at| at > 0);
        let mut warnings = warnings_of(&module, lost_at);
        warnings.extend(replication.iter().filter_map(late_replica));
        let [version, keys_fingerprint, settings_fingerprint] =
            SHARED.map(|(_, field)| module.remove(field));
        Self {
            node: node.to_string(),
            role: if is_replica { "replica" } else { "primary" },
            health: match health {
                Ok(()) if serves_checks => "ok",
                Ok(()) => "standby",
                Err(_) => "failed",
            },
            error: health.err().map(|failure| failure.cause()),
            version,
            keys_fingerprint,
            settings_fingerprint,
            warnings,
            lost_at,
            keys: (0..).map_while(|n| Some(Key::read(module.get(&format!("key_{n}"))?))).collect(),
            differs: Vec::new(),
            differing_settings: Vec::new(),
            setting_digests: module
                .get("setting_digests")
                .map(|line| parts(line))
                .unwrap_or_default(),
            serves_checks,
            node_width,
        }
    }

    /// In the order of [`SHARED`].
    fn shared(&self) -> [Option<&str>; 3] {
        [&self.version, &self.keys_fingerprint, &self.settings_fingerprint].map(Option::as_deref)
    }
}

impl Key {
    fn read(line: &str) -> Self {
        let mut parts = parts(line);
        let mut part = |name| parts.remove(name).filter(|text| !text.is_empty());
        let kid = part("kid").map(|kid| percent_decode_str(&kid).decode_utf8_lossy().into());
        Self { realm: part("realm").unwrap_or_default(), kid, thumbprint: part("thumbprint") }
    }

    fn line(&self) -> String {
        let [kid, thumbprint] =
            [&self.kid, &self.thumbprint].map(|it| it.as_deref().map_or("-".into(), word));
        format!("{:12}  {thumbprint:43}  {kid}", self.realm)
    }
}

/// Of an `INFO` line such as `a=1,b=2`.
fn parts(line: &str) -> BTreeMap<String, String> {
    let pairs = line.split(',').filter_map(|part| part.split_once('='));
    pairs.map(|(name, value)| (name.into(), value.into())).collect()
}

fn warnings_of(module: &Info, lost_at: Option<i64>) -> Vec<String> {
    let reload = module.get("last_reload_error").filter(|error| *error != "none");
    let reload = reload.map(|error| format!("its last reload failed: {error}"));
    let loss = lost_at.map(moment::shown).map(|at| {
        format!("it may have lost revocations at {at}, so earlier tokens are refused: `redis-jwt adopt` accepts them, revoked ones too")
    });
    let state_file = module.get("state_file").filter(|state| *state != "ok");
    let state_file = state_file.map(|_| "it cannot write its state file: see its log".into());
    failed_fetches(module).into_iter().chain(reload).chain(loss).chain(state_file).collect()
}

fn late_replica((field, line): (&String, &String)) -> Option<String> {
    field.strip_prefix("slave")?.parse::<u32>().ok()?;
    let parts = parts(line);
    let is_in_sync = parts.get("state")? == "online"
        && parts.get("lag")?.parse::<u32>().ok()? <= MAX_LAG_SECONDS;
    let (host, port) = (parts.get("ip")?, parts.get("port")?);
    (!is_in_sync).then(|| format!("its replica {host}:{port} is not in sync"))
}

impl Row for Status {
    fn lines(&self) -> Vec<String> {
        let [version, keys, settings] = self.shared().map(|value| value.unwrap_or("-"));
        vec![columns(
            self.node_width,
            [&self.node, self.role, self.health, version, keys, settings],
        )]
    }
}

fn columns(width: usize, [node, role, health, version, keys, settings]: [&str; 6]) -> String {
    format!("{node:width$}  {role:7}  {health:7}  {version:7}  {keys:16}  {settings}")
}

pub async fn run(redis: &Redis, out: &mut Output) -> anyhow::Result<()> {
    let layout = redis.layout(redis.deadline()).await?;
    let is_cluster = layout.is_cluster();
    let members = redis.members(redis.deadline()).await?;
    let width = members.iter().map(|member| member.node.to_string().len()).max().unwrap_or(0);
    let statuses = members.iter().map(|member| Status::of(redis, member, is_cluster, width));
    let mut statuses = join_all(statuses).await;

    // Those that serve no checks have no say in what is usual.
    let usual = [0, 1, 2].map(|column| {
        let serving = statuses.iter().filter(|status| status.serves_checks);
        most_common(serving.filter_map(|status| status.shared()[column]).collect())
    });
    let usual_settings = statuses.iter().find(|status| status.settings_fingerprint == usual[2]);
    let usual_settings = usual_settings.map(|it| it.setting_digests.clone()).unwrap_or_default();
    out.heading(&columns(width, ["NODE", "ROLE", "HEALTH", "VERSION", "KEYS", "SETTINGS"]))?;
    for status in &mut statuses {
        let differs = |&column: &usize| {
            status.shared()[column].zip(usual[column].as_deref()).is_some_and(|(a, b)| a != b)
        };
        status.differs = (0..SHARED.len()).filter(differs).map(|column| SHARED[column].0).collect();
        let is_odd = |(name, own): &(&String, &String)| {
            usual_settings.get(*name).is_some_and(|it| it != *own)
        };
        let odd = status.setting_digests.iter().filter(is_odd);
        status.differing_settings = odd.map(|(name, _)| name.clone()).collect();
        out.row(status)?;
    }
    let usual_keys = statuses.iter().find(|status| status.keys_fingerprint == usual[1]);
    let keys = usual_keys.map_or(&[][..], |status| &status.keys);
    if !keys.is_empty() {
        out.heading(&format!("\n{:12}  {:43}  KID", "REALM", "THUMBPRINT"))?;
        keys.iter().try_for_each(|key| out.heading(&key.line()))?;
    }
    statuses.iter().for_each(|status| report_faults(out, status));
    if layout.unowned_slots() > 0 {
        out.fail(format_args!("{} slots have no primary", layout.unowned_slots()));
    } else if is_cluster && !out.has_failed() {
        compare_slots(redis, out, keys).await;
    }
    Ok(())
}

async fn compare_slots(redis: &Redis, out: &mut Output, keys: &[Key]) {
    if let Err(moving) = Ownership::at_rest(redis).await {
        return out.note(moving);
    }
    match slots::odd_ones(redis, keys.iter().map(|key| &*key.realm).collect()).await {
        Ok(0) => {}
        Ok(count) => out.fail(format_args!(
            "{count} slots differ from the others in their cutoffs or blocks: a revoke-all, block or \
             unblock is not complete, so run it again"
        )),
        Err(failure) => out.fail(format_args!("the slots cannot be compared: {failure}")),
    }
}

/// The first wins a tie.
fn most_common(values: Vec<&str>) -> Option<String> {
    let count = |value: &&&str| values.iter().filter(|other| other == value).count();
    values.iter().rev().max_by_key(count).map(ToString::to_string)
}

fn report_faults(out: &mut Output, status: &Status) {
    let Status { node, error, differs, warnings, .. } = status;
    let names = Some(status.differing_settings.join(", ")).filter(|names| !names.is_empty());
    let names = names.map(|names| format!(": {names}")).unwrap_or_default();
    let difference = (!differs.is_empty())
        .then(|| format!("differs from the other nodes in its {}{names}", differs.join(" and ")));
    for fault in error.iter().chain(&difference) {
        match status.serves_checks {
            true => out.fail(format_args!("{node}: {fault}")),
            false => {
                out.note(format_args!("{node}: {fault} (mend this replica before a failover)"))
            }
        }
    }
    warnings.iter().for_each(|warning| out.note(format_args!("{node}: {warning}")));
}

/// A sentence for each realm whose last fetch failed.
pub fn failed_fetches(module: &Info) -> Vec<String> {
    let failed = |(field, value): (&String, &String)| {
        let realm = field.strip_prefix("jwks_")?;
        let (_, error) = value.split_once("last_error=").filter(|(_, error)| *error != "none")?;
        Some(format!("the last fetch for the realm {realm} failed: {error}"))
    };
    module.iter().filter_map(failed).collect()
}
