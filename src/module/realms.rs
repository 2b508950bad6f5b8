//! Keeping the engine's realms in step with the settings, the files and the key URLs.

use std::path::Path;
use std::sync::Arc;

use super::Jwt;
use super::settings::AllSettings;
use crate::base::text;
use crate::host::{Level, log};
use crate::keys::KeySet;
use crate::token::{DEFAULT_REALM, Realm, Realms, parse_realms};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reread {
    All,
    /// A half-written key file must not fail a `CONFIG SET jwt.not-before` in an incident.
    Changed,
}

pub(super) struct Previous<'a> {
    settings: &'a AllSettings,
    realms: &'a Realms,
    reread: Reread,
}

impl Jwt {
    pub(super) fn reconfigure(&self, settings: AllSettings, reread: Reread) -> Result<(), String> {
        let realms = build(
            &settings,
            Some(Previous {
                settings: &self.applied.borrow(),
                realms: &self.engine.realms(),
                reread,
            }),
        )?;
        self.key_urls.borrow_mut().follow(&realms);
        if reread == Reread::All {
            self.key_urls.borrow_mut().request_all();
        }
        self.engine.configure(settings.server.clone(), realms);
        self.applied.replace(settings);
        self.poll_key_urls();
        Ok(())
    }

    pub(super) fn poll_key_urls(&self) {
        let mut key_urls = self.key_urls.borrow_mut();
        for realm in self.engine.take_key_requests() {
            key_urls.request_for_unknown_kid(&realm);
        }
        for (realm, outcome) in key_urls.poll() {
            match outcome {
                Ok(keys) => self.adopt_fetched(&realm, keys),
                Err(why) => log(
                    Level::Warning,
                    &format!("realm {realm}: jwks-url failed, and its last keys stay: {why}"),
                ),
            }
        }
    }

    /// A refresh that brings the same keys leaves the cache alone.
    fn adopt_fetched(&self, name: &str, keys: KeySet) {
        let mut realms: Vec<_> =
            self.engine.realms().iter().map(|realm| Realm::clone(realm)).collect();
        let Some(realm) = realms.iter_mut().find(|realm| realm.name == name) else { return };
        if realm.fetched.as_ref().is_some_and(|known| known.same_keys(&keys)) {
            return;
        }
        report(name, "jwks-url", &keys);
        realm.fetched = Some(Arc::new(keys));
        let realms = Realms::new(realms).expect("the issuers are unchanged");
        self.engine.configure(self.applied.borrow().server.clone(), realms);
    }
}

pub(super) fn build(settings: &AllSettings, previous: Option<Previous>) -> Result<Realms, String> {
    let reusable = previous.as_ref().filter(|previous| previous.reread == Reread::Changed);
    let mut realms = vec![match reusable.map(|previous| previous.realms.default_realm()) {
        Some(old) if old.settings.same_files(&settings.default_realm) => {
            Realm { settings: settings.default_realm.clone(), fetched: None, ..Realm::clone(old) }
        }
        _ => Realm::load(DEFAULT_REALM, settings.default_realm.clone()).inspect(report_files)?,
    }];
    match (reusable, &settings.module.realms_file) {
        (Some(previous), file) if previous.settings.module.realms_file == *file => {
            let named = previous.realms.iter().filter(|realm| realm.name != DEFAULT_REALM);
            realms.extend(named.map(|realm| Realm::clone(realm)));
        }
        (_, Some(file)) => realms.extend(load_named(file)?),
        (_, None) => {}
    }
    for realm in &mut realms {
        let old = previous.as_ref().and_then(|previous| previous.realms.named(&realm.name));
        realm.fetched = old
            .filter(|old| old.settings.jwks_url == realm.settings.jwks_url)
            .and_then(|old| old.fetched.clone());
    }
    if previous.is_none()
        && realms
            .iter()
            .all(|realm| realm.keys().next().is_none() && realm.settings.jwks_url.is_none())
    {
        log(Level::Warning, "no keys yet: set jwt.secret-file, jwt.key-file or jwt.jwks-url");
    }
    Realms::new(realms)
}

fn load_named(file: &Path) -> Result<Vec<Realm>, String> {
    let listed = text::load("realms-file", file, |bytes| {
        parse_realms(bytes, file.parent().unwrap_or(file))
    })?;
    let load = |(name, settings): (String, _)| {
        Realm::load(&name, settings)
            .inspect(report_files)
            .map_err(|why| format!("realms-file: realm {name}: {why}"))
    };
    listed.into_iter().map(load).collect()
}

fn report_files(realm: &Realm) {
    if !realm.from_files.keys.is_empty() {
        report(&realm.name, "its files", &realm.from_files);
    }
}

fn report(realm: &str, source: &str, set: &KeySet) {
    /// An issuer's document must not be able to flood the log.
    const MAX_LINES: usize = 20;
    log(Level::Notice, &format!("realm {realm}: keys read from {source}: {}", set.keys.len()));
    for note in set.notes.iter().take(MAX_LINES) {
        log(Level::Notice, &format!("realm {realm}: {note}"));
    }
}
