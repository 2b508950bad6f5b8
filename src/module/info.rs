//! `INFO jwt`.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::Jwt;
use super::server::Role;
use crate::host::Info;
use crate::revocation::Topology;

const MAX_KEYS_SHOWN: usize = 100;

/// A `kid` is the issuer's text, and must not break the line.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

pub(super) fn write(module: &Jwt, info: &mut Info) {
    let Jwt { engine, configuration, .. } = module;
    info.field("version", env!("CARGO_PKG_VERSION"));
    for (name, count) in engine.stats.fields() {
        info.field(&name, &count.to_string());
    }
    for (name, value) in engine.scan_info() {
        info.field(name, &value);
    }
    // Such a replica decides nothing, and its primary may know better than its own guesses.
    let is_idle =
        |role: Role| role.is_cut_off || (role.is_replica && module.topology == Topology::Cluster);
    info.field("lost_at", &engine.lost_at(!module.role.get().is_some_and(is_idle)).to_string());
    let has_failed = module.trace.borrow().as_ref().is_some_and(|trace| trace.has_failed);
    info.field("state_file", if has_failed { "failed" } else { "ok" });
    info.field("cache_bytes", &engine.admission.cache_bytes().to_string());
    info.field("realms", &engine.realms().iter().count().to_string());
    let realms = engine.realms();
    let serving = realms.iter().filter(|realm| realm.suspended.is_none());
    let mut keys = serving.flat_map(|realm| realm.keys().map(|key| (&realm.name, &key.label)));
    let shown: Vec<_> = keys.by_ref().take(MAX_KEYS_SHOWN).collect();
    info.field("keys", &(shown.len() + keys.count()).to_string());
    for (number, (realm, label)) in shown.into_iter().enumerate() {
        let kid = utf8_percent_encode(label.kid.as_deref().unwrap_or_default(), ESCAPED);
        let thumbprint = label.thumbprint.as_deref().unwrap_or_default();
        let line = format!("realm={realm},kid={kid},thumbprint={thumbprint}");
        info.field(&format!("key_{number}"), &line);
    }
    let fingerprints = configuration.fingerprints(engine);
    info.field("keys_fingerprint", &fingerprints.keys);
    info.field("settings_fingerprint", &fingerprints.settings);
    info.field("setting_digests", &fingerprints.by_setting);
    info.field("last_reload_error", &error(configuration.reload_error.borrow().as_deref()));
    info.field("fetching", &configuration.key_urls.borrow().fetching().to_string());
    for url in configuration.key_urls.borrow().health() {
        let age = url.age.map_or("-1".into(), |age| age.as_secs().to_string());
        info.field(
            &format!("jwks_{}", url.realm),
            &format!("age={age},failures={},last_error={}", url.failures, error(url.last_error)),
        );
    }
}

/// Without the characters at which clients split a line.
fn error(text: Option<&str>) -> String {
    text.unwrap_or("none").replace([',', '=', ':'], " ")
}
