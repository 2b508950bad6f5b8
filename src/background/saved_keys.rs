//! `jwks-cache-dir`: each key URL's last good answer, for a restart while its issuer is down.
//!
//! A file is a line with the time at which the issuer last confirmed it, a line with the URL, for
//! `discovery-url` a line of metadata, and the answer. It is written before the main thread hears
//! of the answer, so it never holds a key whose withdrawal this node has seen.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use ring::digest::{SHA256, digest};

use crate::base::text::{MAX_DOCUMENT_BYTES, quoted};
use crate::keys::{KeySet, Metadata, Publisher};

/// How long saved keys serve after the issuer last confirmed them.
pub(super) const MAX_AGE: Duration = Duration::from_secs(24 * 60 * 60);

/// For each file, when the fetch began that last wrote it. Realms can share a URL, and a slow fetch
/// must not overwrite a newer answer.
static NEWEST: Mutex<BTreeMap<PathBuf, Instant>> = Mutex::new(BTreeMap::new());

#[derive(Clone, PartialEq)]
pub(super) struct SavedKeys {
    url: String,
    path: PathBuf,
}

impl SavedKeys {
    pub fn new(folder: &Path, url: String) -> Self {
        Self { path: folder.join(hex::encode(digest(&SHA256, url.as_bytes()))), url }
    }

    /// If that fails, the file is deleted, since it may hold a withdrawn key.
    pub fn save(
        &self,
        metadata: Option<&Metadata>,
        document: &[u8],
        fetch_began: Instant,
    ) -> Result<(), String> {
        let mut newest = NEWEST.lock().unwrap_or_else(PoisonError::into_inner);
        if newest.get(&self.path).is_some_and(|other| *other > fetch_began) {
            return Ok(());
        }
        newest.insert(self.path.clone(), fetch_began);
        let line = metadata.map(|metadata| metadata.render() + "\n").unwrap_or_default();
        self.write(&[line.as_bytes(), document].concat()).map_err(|error| match self.delete() {
            Ok(()) => self.complaint("could not be saved", error),
            Err(_) => self.complaint("could be neither saved nor deleted, so delete it", error),
        })
    }

    /// The keys and their age. `Ok(None)` if nothing is saved.
    pub fn load(&self, publisher: &Publisher) -> Result<Option<(KeySet, Duration)>, String> {
        let _no_save = NEWEST.lock().unwrap_or_else(PoisonError::into_inner);
        match self.read(publisher) {
            Ok(found) => Ok(Some(found)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(self.complaint("is ignored", error)),
        }
    }

    pub fn delete(&self) -> io::Result<()> {
        match fs::remove_file(&self.path) {
            Err(error)
                if ![ErrorKind::NotFound, ErrorKind::NotADirectory].contains(&error.kind()) =>
            {
                // A folder that takes no changes may still let the file be emptied.
                File::create(&self.path).map(drop)
            }
            _ => Ok(()),
        }
    }

    fn write(&self, document: &[u8]) -> io::Result<()> {
        let folder = self.path.parent().expect("the path is in a folder");
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let now = SystemTime::now().duration_since(UNIX_EPOCH).map_err(io::Error::other)?;
        let draft = self.path.with_extension(format!("{}.tmp", std::process::id()));
        let mut file =
            OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
        let header = format!("{}\n{}\n", now.as_secs(), self.url);
        let written = file.write_all(&[header.as_bytes(), document].concat());
        written
            .and_then(|()| file.sync_all())
            .and_then(|()| fs::rename(&draft, &self.path))
            .inspect_err(|_| drop(fs::remove_file(&draft)))?;
        File::open(folder)?.sync_all()
    }

    fn read(&self, publisher: &Publisher) -> io::Result<(KeySet, Duration)> {
        // For writing too: a file that could not have been replaced may hold a withdrawn key.
        let file = OpenOptions::new().read(true).write(true).open(&self.path)?;
        let (metadata, mut bytes) = (file.metadata()?, Vec::new());
        if metadata.is_file() {
            file.take(3 * MAX_DOCUMENT_BYTES).read_to_end(&mut bytes)?;
        }
        let mut parts = bytes.splitn(3, |&byte| byte == b'\n');
        let seconds = parts.next().and_then(|line| str::from_utf8(line).ok()?.parse().ok());
        let confirmed =
            seconds.and_then(|seconds| UNIX_EPOCH.checked_add(Duration::from_secs(seconds)));
        let is_this_url = parts.next() == Some(self.url.as_bytes());
        let (Some(confirmed), true, Some(document)) = (confirmed, is_this_url, parts.next()) else {
            return Err(io::Error::other("it is damaged"));
        };
        let keys = parse(document, publisher)
            .map_err(|why| io::Error::other(format!("it is damaged: {why}")))?;
        if !publisher.accepts(keys.metadata.as_ref()) {
            return Err(io::Error::other("issuer or jwks-allow-http no longer allows its keys"));
        }
        match confirmed.min(metadata.modified()?).elapsed() {
            Ok(age) if age < MAX_AGE => Ok((keys, age)),
            Ok(_) => Err(io::Error::other("it is more than a day old")),
            Err(_) => Err(io::Error::other("it is dated in the future")),
        }
    }

    fn complaint(&self, what: &str, error: io::Error) -> String {
        format!("jwks-cache-dir: {} {what}: {error}", quoted(&self.path.to_string_lossy()))
    }
}

fn parse(saved: &[u8], publisher: &Publisher) -> Result<KeySet, String> {
    if publisher.discovery.is_none() {
        return KeySet::parse_published(saved);
    }
    let line_end = memchr::memchr(b'\n', saved).unwrap_or_default();
    let metadata = Some(Metadata::parse(&saved[..line_end])?);
    Ok(KeySet { metadata, ..KeySet::parse_published(&saved[line_end + 1..])? })
}
