//! The state file: lines of JSON, which are only added to until a snapshot makes them needless.
//!
//! A line is written before the reply that depends on it, so it survives `kill -9`. Another thread
//! then takes it to the disk.

use std::collections::BTreeSet;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::background::Pool;
use crate::engine::Leads;
use crate::revocation::Db;

/// Some 300,000 bans, between two snapshots.
pub const MAX_BYTES: u64 = 32 << 20;

/// What the next start needs to know of this run.
#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
pub struct State {
    /// The server's `run_id`.
    pub run: String,
    /// The databases with something to lose.
    pub holding: BTreeSet<Db>,
    /// The sources that have all of it: the AOF, and snapshots by their fingerprints.
    pub complete: Vec<String>,
    pub has_replicas: bool,
    pub leads: Leads,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Line {
    /// The last one counts.
    State(State),
    /// Fields of a hash that no cutoff can stand in for. `None` is a field that was deleted.
    Fields { db: Db, name: String, fields: Vec<(String, Option<String>)> },
    /// The earlier lines on this hash are void.
    Deleted { db: Db, name: String },
    /// One database, or all.
    Flushed(Option<Db>),
}

/// What an earlier run has left.
pub struct Contents {
    /// `None` if the file is damaged.
    pub state: Option<State>,
    /// The other lines, as far as they can be read.
    pub journal: Vec<Line>,
}

/// `None` if there is no such file.
pub fn read(path: &Path) -> Option<Contents> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(2 * MAX_BYTES).read_to_end(&mut bytes));
    if read.as_ref().is_err_and(|why| why.kind() == io::ErrorKind::NotFound) {
        return None;
    }
    let (mut state, mut journal, mut is_whole) = (None, Vec::new(), read.is_ok());
    for line in bytes.split_inclusive(|&byte| byte == b'\n') {
        match serde_json::from_slice(line) {
            Ok(Line::State(next)) => state = Some(next),
            Ok(line) => journal.push(line),
            Err(_) => is_whole = false,
        }
    }
    Some(Contents { state: state.filter(|_| is_whole), journal })
}

pub struct StateFile {
    file: Arc<File>,
    pub length: u64,
}

impl StateFile {
    /// Takes the place of any file of this name. `journal` is whole lines.
    pub fn create(path: PathBuf, journal: &[u8], state: &State, syncer: &Pool) -> io::Result<Self> {
        // The first line is the one that `spoil` damages.
        let state = encoded(&Line::State(state.clone()));
        let (bytes, draft) = ([&state, journal, &state].concat(), path.with_extension("new"));
        let file = create_anew(&draft)?;
        // The lock only tells other servers that this one is running.
        drop(file.try_lock());
        let placed = file.write_all_at(&bytes, 0).and_then(|()| fs::rename(&draft, &path));
        placed.inspect_err(|_| drop(fs::remove_file(&draft)))?;
        let created = Self { file: file.into(), length: bytes.len() as u64 };
        created.sync(syncer);
        Ok(created)
    }

    pub fn can_be_created(path: &Path) -> bool {
        let draft = path.with_extension("new");
        let written = create_anew(&draft).and_then(|file| file.write_all_at(b"\n", 0));
        fs::remove_file(&draft).is_ok() && written.is_ok()
    }

    pub fn remove_if_unused(path: &Path) {
        if File::open(path).is_ok_and(|file| file.try_lock_shared().is_ok()) {
            drop(fs::remove_file(path));
        }
    }

    pub fn append(&mut self, line: &Line, syncer: &Pool) -> io::Result<()> {
        let bytes = encoded(line);
        self.file.write_all_at(&bytes, self.length)?;
        self.length += bytes.len() as u64;
        self.sync(syncer);
        Ok(())
    }

    /// The lines from this offset on.
    pub fn tail(&self, from: u64) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; (self.length - from) as usize];
        self.file.read_exact_at(&mut bytes, from)?;
        Ok(bytes)
    }

    /// Keeps a start from trusting it.
    pub fn spoil(&self) {
        spoil(&self.file);
    }

    /// The same for one that an earlier run has left, if there is one.
    pub fn spoil_path(path: &Path) {
        OpenOptions::new().write(true).open(path).iter().for_each(spoil);
    }

    /// Where the first line ends.
    pub fn start_of_journal(state: &State) -> u64 {
        encoded(&Line::State(state.clone())).len() as u64
    }

    /// Without a vacancy, a job is waiting that will do the same.
    fn sync(&self, syncer: &Pool) {
        if let Some(vacancy) = syncer.vacancy() {
            let file = self.file.clone();
            vacancy.fill(move || drop(file.sync_data().and_then(|()| File::open(".")?.sync_all())));
        }
    }
}

/// A new file is certain to have this mode, and to be no link. A crash may have left an old one.
fn create_anew(path: &Path) -> io::Result<File> {
    drop(fs::remove_file(path));
    OpenOptions::new().read(true).write(true).create_new(true).mode(0o600).open(path)
}

/// Neither way takes room on a full disk.
fn spoil(file: &File) {
    drop(file.write_all_at(b"!", 0).or_else(|_| file.set_len(0)));
}

pub fn encoded(line: &Line) -> Vec<u8> {
    let mut bytes = serde_json::to_vec(line).expect("text and numbers serialise");
    bytes.push(b'\n');
    bytes
}
