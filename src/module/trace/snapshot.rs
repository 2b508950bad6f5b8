//! Telling one snapshot from another. The server's working folder is its `dir`.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;

use ring::digest::{Context as Digest, SHA256};

use crate::host::{Called, Context};

/// A snapshot starts with the time at which it was made, and ends with a checksum of all of it.
const BYTES_AT_EACH_END: u64 = 4096;

/// The files of one server. Several servers may share a folder.
#[derive(Clone, PartialEq)]
pub struct Files {
    dump: String,
    /// The port, or else a digest of the socket's path.
    server: String,
}

/// Differs whenever the file has been written anew.
pub type Version = Option<(u64, i64, i64)>;

impl Files {
    pub fn of(context: &Context) -> Self {
        let [port] = context.server_info(c"server", [c"tcp_port"]);
        let socket =
            || short_digest([setting(context, "unixsocket").unwrap_or_default().as_bytes()]);
        Self {
            dump: setting(context, "dbfilename").unwrap_or("dump.rdb".into()),
            server: port.filter(|port| port != "0").unwrap_or_else(socket),
        }
    }

    pub fn state_file(&self) -> PathBuf {
        format!("jwt-{}-{}.state", self.dump, self.server).into()
    }

    /// The newest state file of any server with this snapshot's name, for one whose port has changed.
    pub fn newest_state_file(&self) -> Option<PathBuf> {
        let start = format!("jwt-{}-", self.dump);
        let is_one = |name: &str| name.starts_with(&start) && name.ends_with(".state");
        let entries = fs::read_dir(".").ok()?.flatten();
        let entries = entries.filter(|entry| entry.file_name().to_str().is_some_and(is_one));
        let newest =
            entries.max_by_key(|entry| entry.metadata().and_then(|data| data.modified()).ok());
        newest.map(|entry| entry.path())
    }

    pub fn snapshot_version(&self) -> Version {
        fs::metadata(&self.dump).ok().map(|data| (data.ino(), data.mtime(), data.mtime_nsec()))
    }

    /// The same for a copy.
    pub fn snapshot_fingerprint(&self) -> Option<String> {
        let file = File::open(&self.dump).ok()?;
        let length = file.metadata().ok()?.len();
        let read = |offset| {
            let mut bytes = vec![0; length.min(BYTES_AT_EACH_END) as usize];
            file.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
        };
        let (head, tail) = (read(0)?, read(length.saturating_sub(BYTES_AT_EACH_END))?);
        Some(short_digest([&length.to_be_bytes()[..], &head, &tail]))
    }
}

/// `None` where `CONFIG` has been renamed.
fn setting(context: &Context, name: &str) -> Option<String> {
    let Called::List(mut pair) = context.call(c"CONFIG", &[b"GET", name.as_bytes()]) else {
        return None;
    };
    if let Some(Called::Text(value)) = pair.pop() { Some(value) } else { None }
}

fn short_digest<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let mut digest = Digest::new(&SHA256);
    parts.into_iter().for_each(|part| digest.update(part));
    hex::encode(&digest.finish().as_ref()[..8])
}
