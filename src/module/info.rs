//! `INFO jwt`.

use super::Jwt;
use crate::host::Info;

pub(super) fn write(module: &Jwt, info: &mut Info) {
    let engine = &module.engine;
    info.field("version", env!("CARGO_PKG_VERSION"));
    for (name, count) in engine.stats.fields() {
        info.field(&name, &count.to_string());
    }
    for (name, value) in engine.tracker.info() {
        info.field(name, &value);
    }
    info.field("cache_bytes", &engine.cache_bytes().to_string());
    info.field("realms", &engine.realms().iter().count().to_string());
    info.field("keys", &engine.realms().iter().flat_map(|realm| realm.keys()).count().to_string());
    for url in module.key_urls.borrow().health() {
        let age = url.age.map_or("-1".into(), |age| age.as_secs().to_string());
        // Clients split the line at these.
        let error = url.last_error.unwrap_or("none").replace([',', '=', ':'], " ");
        info.field(
            &format!("jwks_{}", url.realm),
            &format!("age={age},failures={},last_error={error}", url.failures),
        );
    }
}
