//! Short digests that are equal on nodes with the same keys, and with the same settings.

use std::collections::BTreeMap;

use ring::digest::{Context, SHA256};

use super::settings::AllSettings;
use crate::base::setting::Group;
use crate::keys::Key;
use crate::token::Realms;

#[derive(Clone)]
pub(super) struct Fingerprints {
    pub keys: String,
    pub settings: String,
    /// `<name>=<digest>,...`, which tells in what two nodes' settings differ.
    pub by_setting: String,
}

impl Fingerprints {
    pub fn of(all: &AllSettings, realms: &Realms) -> Self {
        let (mut keys, mut settings) = (Context::new(&SHA256), BTreeMap::new());
        add_settings(&mut settings, &all.server);
        add_settings(&mut settings, &all.module);
        for realm in realms.iter() {
            let mut digests: Vec<_> = realm.keys().map(Key::fingerprint).collect();
            digests.sort();
            add(&mut keys, realm.name.as_bytes());
            digests.iter().for_each(|key| add(&mut keys, key));
            add(digest_of(&mut settings, "realms-file"), realm.name.as_bytes());
            add_settings(&mut settings, &realm.settings);
            let of_roots = digest_of(&mut settings, "jwks-ca-file");
            realm
                .url_roots
                .iter()
                .flat_map(|roots| roots.iter())
                .for_each(|der| add(of_roots, der));
        }
        let short = |digest: Context, bytes| hex::encode(&digest.finish().as_ref()[..bytes]);
        let mut all_settings = Context::new(&SHA256);
        settings.values().for_each(|one| add(&mut all_settings, one.clone().finish().as_ref()));
        let named = settings.into_iter().map(|(name, one)| format!("{name}={}", short(one, 3)));
        let by_setting = named.collect::<Vec<_>>().join(",");
        Self { keys: short(keys, 8), settings: short(all_settings, 8), by_setting }
    }
}

/// Paths and the number of workers differ between machines that decide alike.
fn add_settings(digests: &mut BTreeMap<&'static str, Context>, group: &impl Group) {
    let is_local =
        |name: &str| name.ends_with("-file") || name.ends_with("-dir") || name == "workers";
    for name in group.names().iter().filter(|name| !is_local(name)) {
        add(digest_of(digests, name), group.get(name).unwrap_or_default().as_bytes());
    }
}

fn digest_of<'a>(
    all: &'a mut BTreeMap<&'static str, Context>,
    name: &'static str,
) -> &'a mut Context {
    all.entry(name).or_insert_with(|| Context::new(&SHA256))
}

fn add(digest: &mut Context, part: &[u8]) {
    digest.update(&(part.len() as u64).to_be_bytes());
    digest.update(part);
}
