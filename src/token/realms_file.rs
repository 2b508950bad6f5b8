//! The `realms-file`: a JSON object of realms by name, each an object of settings.

use std::path::Path;

use super::realm::Realm;
use super::realms::DEFAULT_REALM;
use super::settings::RealmSettings;
use crate::base::json::{Json, Object};
use crate::base::setting::{Group, Input, unknown};
use crate::base::text::{self, quoted};

/// Reads the file, and each of its realms' own.
pub fn load_realms(file: &Path) -> Result<Vec<Realm>, String> {
    let folder = file.parent().unwrap_or(file);
    let listed = text::load("realms-file", file, |bytes| parse_realms(bytes, folder))?;
    let load = |(name, settings): (String, _)| {
        Realm::load(&name, settings).map_err(|why| format!("realms-file: realm {name}: {why}"))
    };
    listed.into_iter().map(load).collect()
}

/// Relative paths count from `folder`, where the file lies.
pub fn parse_realms(file: &[u8], folder: &Path) -> Result<Vec<(String, RealmSettings)>, String> {
    let text = text::decode(file).ok_or("it is not UTF-8 text")?;
    let realms = Object::parse(text.into())
        .map_err(|why| format!("it is not a JSON object of realms: {why}"))?;
    let mut parsed = std::collections::BTreeMap::new();
    for (name, members) in realms.members() {
        let in_realm = |why: String| format!("realm {}: {why}", quoted(&name));
        check_name(&name).map_err(in_realm)?;
        let mut settings = parse_settings(members).map_err(in_realm)?;
        let RealmSettings { secret_file, refresh_secret_file, key_file, jwks_ca_file, .. } =
            &mut settings;
        for path in [secret_file, refresh_secret_file, key_file, jwks_ca_file] {
            *path = path.as_ref().map(|path| folder.join(path));
        }
        if parsed.insert(name.to_string(), settings).is_some() {
            return Err(in_realm("it appears twice".into()));
        }
    }
    Ok(parsed.into_iter().collect())
}

/// A name becomes part of key names, so it holds nothing that could end it or start a hash tag.
fn check_name(name: &str) -> Result<(), String> {
    if name == DEFAULT_REALM {
        return Err("the jwt.* settings describe it, so it cannot be in the file".into());
    }
    if name.is_empty() || !name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
    {
        return Err("a name consists of a-z, 0-9 and -".into());
    }
    Ok(())
}

fn parse_settings(members: Json) -> Result<RealmSettings, String> {
    let members = members.object().ok_or("expected an object of settings")?;
    let mut settings = RealmSettings::default();
    for (name, value) in members.members() {
        if !settings.names().contains(&&*name) {
            return Err(format!("{} for a realm", unknown(&name)));
        }
        members.get(&name).map_err(|_| format!("{name}: it appears twice"))?;
        let items: Vec<_> = value.items().map(scalar).collect::<Option<_>>().ok_or_else(|| {
            format!("{name}: expected text, a number, true, false or an array of text")
        })?;
        settings.set(
            &name,
            if value.is_array() { Input::Items(&items) } else { Input::Text(&items[0]) },
        )?;
    }
    settings.check()?;
    Ok(settings)
}

/// A value as redis.conf would spell it. `null` is refused: it is what a template leaves for a
/// missing variable, and an unset `audience` accepts everyone.
fn scalar(value: Json) -> Option<String> {
    match value.raw() {
        "true" => Some("yes".into()),
        "false" => Some("no".into()),
        raw if value.is_null() || raw.starts_with(['{', '[']) => None,
        _ => value.text().map(Into::into),
    }
}
