//! `file-refresh`: looks at the key and realm files, and loads them when they have changed.
//!
//! Half a secret is a secret too. So a change counts only once a second look finds the same.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use ring::digest::{self, SHA256};

use super::task::Task;
use crate::base::text;
use crate::token::{DEFAULT_REALM, Realm, RealmSettings, Realms, load_realms};

type Loaded = Result<Vec<Realm>, String>;

/// Of the files' contents. A time stamp can miss a change.
type Digest = Vec<u8>;

/// With what they hold, if that is new and has settled.
type Look = (Digest, Option<Loaded>);

const MAX_WAIT_FOR_SECOND_LOOK: Duration = Duration::from_secs(2);

/// Make a new one whenever the files are read by other means: a look that began earlier may have
/// read a key that has been removed since.
pub struct FileWatch {
    interval: Duration,
    files: Files,
    last_look: Instant,
    /// At the last load that succeeded.
    loaded: Option<Digest>,
    /// At the last look.
    seen: Option<Digest>,
    needs_second_look: bool,
    look: Option<Task<Look>>,
}

#[derive(Clone)]
struct Files {
    default_realm: RealmSettings,
    realms_file: Option<PathBuf>,
    paths: Vec<PathBuf>,
}

impl FileWatch {
    pub fn new(interval: Duration, realms: &Realms, realms_file: Option<PathBuf>) -> Self {
        let of_realms = realms.iter().flat_map(|realm| realm.settings.files());
        let paths = of_realms.chain(&realms_file).cloned().collect();
        let default_realm = realms.default_realm().settings.clone();
        let files = Files { default_realm, realms_file, paths };
        let (last_look, loaded, seen) = (Instant::now(), None, None);
        Self { interval, files, last_look, loaded, seen, needs_second_look: false, look: None }
    }

    pub fn load_at_next_look(&mut self) {
        self.loaded = None;
    }

    /// All realms as the files have them now, if those may have changed. Never waits.
    pub fn poll(&mut self) -> Option<Loaded> {
        let Some(look) = &self.look else {
            let waited = self.last_look.elapsed();
            if waited >= self.interval
                || (self.needs_second_look && waited >= MAX_WAIT_FOR_SECOND_LOOK)
            {
                let awaited = self.seen.clone().filter(|_| self.seen != self.loaded);
                let files = self.files.clone();
                self.look = Some(Task::start("jwt-files", move || files.look_for(awaited)));
            }
            return None;
        };
        let (digest, loaded) = look.result()?.unwrap_or_else(|why| (Vec::new(), Some(Err(why))));
        (self.look, self.last_look) = (None, Instant::now());
        self.needs_second_look = self.seen.as_ref() != Some(&digest);
        if let Some(loaded) = &loaded {
            // What failed can be a file that only the new realms file names, so it is tried again.
            self.loaded = loaded.is_ok().then(|| digest.clone());
        }
        self.seen = Some(digest);
        loaded
    }
}

impl Files {
    /// Loads them if they are as `awaited`, before and after.
    fn look_for(&self, awaited: Option<Digest>) -> Look {
        let before = self.digest();
        if awaited.as_ref() != Some(&before) {
            return (before, None);
        }
        let (loaded, after) = (self.load(), self.digest());
        let loaded = (after == before).then_some(loaded);
        (after, loaded)
    }

    fn digest(&self) -> Digest {
        let mut all = digest::Context::new(&SHA256);
        for path in &self.paths {
            all.update(digest::digest(&SHA256, &text::read(path).unwrap_or_default()).as_ref());
        }
        all.finish().as_ref().to_vec()
    }

    fn load(&self) -> Loaded {
        let mut realms = vec![Realm::load(DEFAULT_REALM, self.default_realm.clone())?];
        realms
            .extend(self.realms_file.as_deref().map(load_realms).transpose()?.unwrap_or_default());
        Ok(realms)
    }
}
