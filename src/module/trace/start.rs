//! Whether a start is a loss.

use std::collections::BTreeSet;

use super::file::Contents;
use super::{AOF, EmptyStart};
use crate::revocation::Db;

/// What a start has found.
pub struct Start<'a> {
    /// Where its data came from: [`AOF`], or a snapshot's fingerprint.
    pub source: Option<String>,
    pub has_data: bool,
    pub has_ledgers: bool,
    pub earlier_run: Option<&'a Contents>,
    pub run: &'a str,
    pub can_write_file: bool,
    pub empty_start: EmptyStart,
}

pub struct LostAtStart {
    /// `None` is all.
    pub dbs: Option<BTreeSet<Db>>,
    pub why: &'static str,
}

impl Start<'_> {
    pub fn loss(&self) -> Option<LostAtStart> {
        let in_all = |why| Some(LostAtStart { dbs: None, why });
        let is_from_aof = self.source.as_deref() == Some(AOF);
        match self.earlier_run.map(|contents| contents.state.as_ref()) {
            // The module was loaded anew into a server that has kept running.
            Some(Some(state)) if state.run == self.run => None,
            _ if !self.can_write_file && !is_from_aof => {
                in_all("the module cannot write its state file, and the server has no AOF")
            }
            Some(Some(state)) => {
                let why = match &self.source {
                    _ if state.holding.is_empty() => return None,
                    Some(source) if state.complete.contains(source) => return None,
                    Some(_) if is_from_aof => "the AOF lacks revocations that the last run held",
                    Some(_) => "the snapshot lacks revocations that the last run held",
                    None => {
                        "the server has started without data, and the last run held revocations"
                    }
                };
                Some(LostAtStart { dbs: Some(state.holding.clone()), why })
            }
            _ if is_from_aof && self.has_data => None,
            Some(None) => in_all("the module's state file is damaged"),
            None if self.has_ledgers => {
                in_all("the module's state file is missing, so the snapshot may be an old one")
            }
            None if !self.has_data && self.empty_start == EmptyStart::Lost => {
                in_all("there is no data and no trace of an earlier run, under empty-start lost")
            }
            None => None,
        }
    }
}
