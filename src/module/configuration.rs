//! Keeping the engine's realms in step with the settings, the files and the key URLs.

use std::cell::{OnceCell, RefCell};
use std::ffi::CStr;
use std::sync::Arc;

use super::fingerprints::Fingerprints;
use super::settings::AllSettings;
use crate::background::{FileWatch, KeyUrls, KeysUpdate};
use crate::engine::Engine;
use crate::host::{self, Level, log};
use crate::keys::KeySet;
use crate::token::{DEFAULT_REALM, Realm, Realms, load_realms};

/// Whose files are read again. The others' are left alone, so that a half-written key file cannot
/// fail an unrelated `CONFIG SET` in an incident.
#[derive(Clone, Copy, Default, PartialEq)]
struct Reread {
    default: bool,
    named: bool,
}

impl Reread {
    const ALL: Self = Self { default: true, named: true };

    fn includes(self, realm: &Realm) -> bool {
        if realm.name == DEFAULT_REALM { self.default } else { self.named }
    }
}

pub struct Configuration {
    pub(super) applied: RefCell<AllSettings>,
    pub(super) key_urls: RefCell<KeyUrls>,
    /// Until the files are next read with success.
    pub(super) reload_error: RefCell<Option<String>>,
    watch: RefCell<Option<FileWatch>>,
    fingerprints: RefCell<OnceCell<Fingerprints>>,
}

/// The realms at the module's load.
pub(super) fn first_realms(settings: &AllSettings) -> Result<Realms, String> {
    let loaded = load(settings, Reread::ALL, None)?;
    if !loaded.iter().any(Realm::has_source) {
        log(
            Level::Warning,
            "no keys yet: set jwt.secret-file, jwt.key-file, jwt.jwks-url or jwt.discovery-url",
        );
    }
    loaded.iter().for_each(report_files);
    Realms::new(loaded.into_iter().map(Arc::new))
}

impl Configuration {
    pub(super) fn new(settings: AllSettings, engine: &Engine) -> Self {
        let configuration = Self {
            applied: settings.into(),
            key_urls: RefCell::default(),
            reload_error: RefCell::default(),
            watch: RefCell::default(),
            fingerprints: RefCell::default(),
        };
        configuration.follow_realms(engine);
        configuration
    }

    /// After a `CONFIG SET` that has changed something. If it fails, nothing changes.
    pub(super) fn apply(&self, engine: &Engine, settings: AllSettings) -> Result<(), String> {
        let old = self.applied.borrow().clone();
        let reread = Reread {
            default: !old.default_realm.same_files(&settings.default_realm),
            named: old.module.realms_file != settings.module.realms_file,
        };
        let realms =
            with_known(load(&settings, reread, Some(&engine.realms()))?, &engine.realms())?;
        self.applied.replace(settings);
        self.adopt(engine, realms);
        Ok(())
    }

    /// `JWT.RELOAD`. If a file is bad, nothing changes.
    pub fn reload(&self, engine: &Engine) -> Result<(), String> {
        // A bad file must not keep a key URL's withdrawn key in use.
        self.key_urls.borrow_mut().request_all();
        self.poll_key_urls(engine);
        self.reread(engine, Reread::ALL).inspect_err(|why| self.report_failure("JWT.RELOAD", why))
    }

    /// The server skips a setting that `CONFIG SET` gives its old value, so a file of the same path
    /// is read here. By now the command can no longer fail, and its sender will take the old keys
    /// for ended. So if the file is bad, its realms stop verifying until it is mended.
    pub(super) fn settings_named(&self, engine: &Engine, names: &[&CStr]) {
        let is_named = |name: &CStr| names.contains(&name);
        if is_named(c"jwt.jwks-url") || is_named(c"jwt.discovery-url") {
            self.key_urls.borrow_mut().request_all();
        }
        let key_files = [c"jwt.secret-file", c"jwt.refresh-secret-file", c"jwt.key-file"];
        let default = key_files.into_iter().any(is_named);
        let named = is_named(c"jwt.realms-file") || (default && shares_files(&engine.realms()));
        let with_keys = Reread { default, named };
        let reread = Reread { default: default || is_named(c"jwt.jwks-ca-file"), ..with_keys };
        if reread != Reread::default()
            && let Err(why) = self.reread(engine, reread)
        {
            self.report_failure("CONFIG SET", &why);
            self.suspend(engine, with_keys, &why);
        }
    }

    pub(super) fn poll_files(&self, engine: &Engine) {
        let Some(loaded) = self.watch.borrow_mut().as_mut().and_then(FileWatch::poll) else {
            return;
        };
        match loaded.and_then(|loaded| with_known(loaded, &engine.realms())) {
            Ok(realms) => {
                self.reload_error.take();
                if !engine.realms().is_same_as(&realms) {
                    self.key_urls.borrow_mut().request_all();
                    self.adopt(engine, realms);
                }
            }
            Err(why) if self.reload_error.borrow().as_ref() == Some(&why) => {}
            Err(why) => self.report_failure("file-refresh", &why),
        }
    }

    /// Returns whether it should be called again soon.
    pub(super) fn poll_key_urls(&self, engine: &Engine) -> bool {
        self.key_urls.borrow_mut().poll(|realm, KeysUpdate { keys, warnings }| {
            for warning in warnings {
                log(Level::Warning, &format!("realm {realm}: {warning}"));
            }
            keys.into_iter().for_each(|keys| self.adopt_fetched(engine, realm, keys));
        })
    }

    pub(super) fn fingerprints(&self, engine: &Engine) -> Fingerprints {
        let compute = || Fingerprints::of(&self.applied.borrow(), &engine.realms());
        self.fingerprints.borrow().get_or_init(compute).clone()
    }

    fn reread(&self, engine: &Engine, reread: Reread) -> Result<(), String> {
        let loaded = load(&self.applied.borrow(), reread, Some(&engine.realms()))?;
        let realms = with_known(loaded, &engine.realms())?;
        // The bad file may be among those that were left alone.
        let are_all_good = || load(&self.applied.borrow(), Reread::ALL, None).is_ok();
        self.reload_error.borrow_mut().take_if(|_| reread == Reread::ALL || are_all_good());
        self.adopt(engine, realms);
        Ok(())
    }

    fn suspend(&self, engine: &Engine, which: Reread, why: &str) {
        let realms: Vec<_> =
            engine.realms().iter().filter(|realm| which.includes(realm)).cloned().collect();
        for realm in realms {
            engine
                .admission
                .replace_realm(Realm { suspended: Some(why.into()), ..Realm::clone(&realm) });
        }
        self.follow_realms(engine);
    }

    fn report_failure(&self, occasion: &str, why: &str) {
        self.watch.borrow_mut().iter_mut().for_each(FileWatch::load_at_next_look);
        log(Level::Warning, &format!("{occasion} failed to reload the files: {why}"));
        self.reload_error.replace(Some(why.into()));
    }

    fn adopt(&self, engine: &Engine, realms: Realms) {
        for realm in realms.iter() {
            let old = engine.realms().named(&realm.name).cloned();
            if old.is_none_or(|old| !Arc::ptr_eq(&old.from_files, &realm.from_files)) {
                report_files(realm);
            }
        }
        engine.configure(self.applied.borrow().server.clone(), realms, host::now());
        self.follow_realms(engine);
    }

    fn follow_realms(&self, engine: &Engine) {
        let module = self.applied.borrow().module.clone();
        let interval = Some(module.file_refresh.duration()).filter(|interval| !interval.is_zero());
        let watch = |interval| FileWatch::new(interval, &engine.realms(), module.realms_file);
        self.watch.replace(interval.map(watch));
        self.key_urls.borrow_mut().follow(&engine.realms(), module.jwks_cache_dir.as_deref());
        self.fingerprints.take();
        self.poll_key_urls(engine);
    }

    /// A refresh that brings the same keys leaves the realm's cached tokens alone.
    fn adopt_fetched(&self, engine: &Engine, name: &str, keys: Option<KeySet>) {
        let Some(realm) = engine.realms().named(name).cloned() else { return };
        if realm.fetched.as_ref().zip(keys.as_ref()).is_some_and(|(old, new)| old.same_keys(new)) {
            return;
        }
        if let (Some(keys), Some((setting, _))) = (&keys, realm.settings.key_url()) {
            report(name, setting, keys);
        }
        engine
            .admission
            .replace_realm(Realm { fetched: keys.map(Arc::new), ..Realm::clone(&realm) });
        self.fingerprints.take();
    }
}

/// Whether a named realm reads one of the default realm's files.
fn shares_files(realms: &Realms) -> bool {
    let real_paths =
        |realm: &Realm| Vec::from_iter(realm.settings.files().flat_map(|file| file.canonicalize()));
    let shared = real_paths(realms.default_realm());
    let mut named = realms.iter().filter(|realm| realm.name != DEFAULT_REALM);
    named.any(|realm| real_paths(realm).iter().any(|path| shared.contains(path)))
}

/// Takes the realms whose files are not read again from `known`.
fn load(
    settings: &AllSettings,
    reread: Reread,
    known: Option<&Realms>,
) -> Result<Vec<Realm>, String> {
    let of_default = settings.default_realm.clone();
    let mut realms = vec![match known.filter(|_| !reread.default) {
        Some(known) => Realm { settings: of_default, ..Realm::clone(known.default_realm()) },
        None => Realm::load(DEFAULT_REALM, of_default)?,
    }];
    match (known.filter(|_| !reread.named), &settings.module.realms_file) {
        (Some(known), _) => {
            let named = known.iter().filter(|realm| realm.name != DEFAULT_REALM);
            realms.extend(named.map(|realm| Realm::clone(realm)));
        }
        (None, Some(file)) => realms.extend(load_realms(file)?),
        (None, None) => {}
    }
    Ok(realms)
}

/// A realm that has not changed stays the same, and so keeps its cached tokens. One whose key URL
/// has not changed keeps that URL's keys, unless its new settings refuse them.
fn with_known(loaded: Vec<Realm>, known: &Realms) -> Result<Realms, String> {
    Realms::new(loaded.into_iter().map(|realm| match known.named(&realm.name) {
        Some(old) if old.is_configured_as(&realm) => old.clone(),
        old => Arc::new(Realm { fetched: old.and_then(|old| realm.inherited_keys(old)), ..realm }),
    }))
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
