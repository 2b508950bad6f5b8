//! Short digests that are equal on nodes with the same keys, and with the same settings.

use ring::digest::{Context, SHA256};

use super::settings::AllSettings;
use crate::base::setting::Group;
use crate::keys::Key;
use crate::token::Realms;

#[derive(Clone)]
pub(super) struct Fingerprints {
    pub keys: String,
    pub settings: String,
}

impl Fingerprints {
    pub fn of(all: &AllSettings, realms: &Realms) -> Self {
        let (mut keys, mut settings) = (Context::new(&SHA256), Context::new(&SHA256));
        add_settings(&mut settings, &all.server);
        add_settings(&mut settings, &all.module);
        for realm in realms.iter() {
            let mut digests: Vec<_> = realm.keys().map(Key::fingerprint).collect();
            digests.sort();
            add(&mut keys, realm.name.as_bytes());
            digests.iter().for_each(|key| add(&mut keys, key));
            add(&mut settings, realm.name.as_bytes());
            add_settings(&mut settings, &realm.settings);
            realm
                .url_roots
                .iter()
                .flat_map(|roots| roots.iter())
                .for_each(|der| add(&mut settings, der));
        }
        let short = |digest: Context| hex::encode(&digest.finish().as_ref()[..8]);
        Self { keys: short(keys), settings: short(settings) }
    }
}

/// Paths and the number of workers differ between machines that decide alike.
fn add_settings(digest: &mut Context, group: &impl Group) {
    let is_local =
        |name: &str| name.ends_with("-file") || name.ends_with("-dir") || name == "workers";
    for name in group.names().iter().filter(|name| !is_local(name)) {
        add(digest, group.get(name).unwrap_or_default().as_bytes());
    }
}

fn add(digest: &mut Context, part: &[u8]) {
    digest.update(&(part.len() as u64).to_be_bytes());
    digest.update(part);
}
