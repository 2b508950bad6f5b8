//! The trace that one run leaves for the next, so that a start can tell whether it has lost anything.
//!
//! The state file names the sources that hold all revocations: the AOF while it is on, and each
//! snapshot that began after the last revocation. A start from any other source is a loss. The file
//! also lists the bans and blocks since the last snapshot, since no cutoff can stand in for them.

mod file;
mod snapshot;
mod start;

use std::collections::BTreeSet;
use std::io;

pub use file::Line;
use file::{State, StateFile};
use snapshot::{Files, Version};
use start::Start;

use crate::background::Pool;
use crate::base::setting::words;
use crate::engine::{Engine, Leads};
use crate::host::{Context, Level, Source, log};
use crate::revocation::Db;
use crate::revocation::ledger::{Loss, LossCause};

const AOF: &str = "aof";

/// An older one that is put back counts as a loss.
const MAX_COMPLETE_SOURCES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EmptyStart {
    New,
    Lost,
}

words!(EmptyStart { "new" => Self::New, "lost" => Self::Lost });

pub struct Trace {
    files: Files,
    /// `None` if it could never be written.
    file: Option<StateFile>,
    /// Where the lines that a snapshot lacks begin.
    journal_from: u64,
    has_journal: bool,
    /// Not where the AOF is all that a start could read, and no snapshot would shorten the journal.
    pub keeps_journal: bool,
    /// Whether the run before this one had.
    pub had_replicas: bool,
    pub has_failed: bool,
    state: State,
    has_aof: bool,
    owes_loss: bool,
    saving: Option<Saving>,
    syncer: Pool,
}

/// A snapshot may be under way.
struct Saving {
    old_version: Version,
    /// Whether it has all revocations so far.
    is_complete: bool,
    file_length: u64,
}

impl Trace {
    /// Judges the start, and tells the engine of a loss. Also returns the lines to be restored.
    pub fn begin(
        context: &Context,
        engine: &Engine,
        loaded: Option<Source>,
        empty_start: EmptyStart,
    ) -> (Self, Vec<Line>) {
        let (files, [run]) = (Files::of(context), context.server_info(c"server", [c"run_id"]));
        let (run, has_aof) = (run.unwrap_or_default(), context.flags().has_aof());
        let source = match loaded {
            Some(Source::Aof) => Some(AOF.into()),
            Some(_) => Some(files.snapshot_fingerprint().unwrap_or_default()),
            None => None,
        };
        let own = file::read(&files.state_file());
        let needs_other = own.is_none() && loaded == Some(Source::Snapshot);
        let of_other_port = needs_other.then(|| files.newest_state_file()).flatten();
        let earlier_run = own.or_else(|| file::read(of_other_port.as_ref()?));
        let start = Start {
            source: source.clone(),
            has_data: context.dbs().any(|_| context.db_size() > 0),
            has_ledgers: engine.has_ledgers(),
            earlier_run: earlier_run.as_ref(),
            run: &run,
            can_write_file: StateFile::can_be_created(&files.state_file()),
            empty_start,
        };
        let lost = start.loss();
        let earlier_state = earlier_run.as_ref().and_then(|run| run.state.as_ref());
        let leads = earlier_state.map(|state| state.leads.clone()).unwrap_or_default();
        if let Some(lost) = &lost {
            log(Level::Warning, &format!("this start may be a loss: {}", lost.why));
            let loss = Loss::new(crate::host::now(), LossCause::Restart);
            let dbs = lost.dbs.clone().unwrap_or_else(|| context.dbs().collect());
            dbs.into_iter().for_each(|db| engine.note_loss(db, loss, &leads));
        }

        let (known, journal) =
            earlier_run.map_or((None, Vec::new()), |run| (run.state, run.journal));
        let is_same_run = known.as_ref().is_some_and(|known| known.run == run);
        let had_replicas = !is_same_run && known.as_ref().is_some_and(|known| known.has_replicas);
        let complete = match known {
            _ if lost.is_some() => Vec::new(),
            Some(known) if is_same_run || !known.holding.is_empty() => known.complete,
            _ => source.into_iter().collect(),
        };
        let journal =
            if lost.is_some() || is_same_run { still_in_force(journal) } else { Vec::new() };
        let mut trace = Self {
            files,
            file: None,
            journal_from: 0,
            has_journal: false,
            has_failed: false,
            keeps_journal: true,
            had_replicas,
            state: State {
                run,
                holding: engine.dbs_with_something_to_lose(),
                complete,
                has_replicas: had_replicas,
                leads,
            },
            has_aof,
            owes_loss: engine.owes_loss(),
            saving: None,
            syncer: Pool::new("jwt-sync", 1, 1),
        };
        trace.replace_file(Ok(journal.iter().flat_map(file::encoded).collect()));
        // After a return to that port, it would vouch for a run that it knows nothing of.
        of_other_port.iter().for_each(|path| StateFile::remove_if_unused(path));
        trace.follow(context, engine);
        (trace, if is_same_run { Vec::new() } else { journal })
    }

    /// Comes before the write's reply. Only the first since a snapshot costs anything.
    pub fn note_revocation(&mut self, db: Db, leads: &Leads) {
        self.saving.iter_mut().for_each(|saving| saving.is_complete = false);
        let is_noted = self.state.complete.iter().all(|source| source == AOF && self.has_aof);
        if !is_noted || !self.state.holding.contains(&db) || self.state.leads != *leads {
            let mut state = State { leads: leads.clone(), ..self.state.clone() };
            state.complete.retain(|source| source == AOF && self.has_aof);
            state.holding.insert(db);
            self.set_state(state);
        }
    }

    pub fn note_flush(&mut self, db: Option<Db>) {
        if self.has_journal {
            self.append(&Line::Flushed(db));
        }
    }

    pub fn note_replicas(&mut self, has_replicas: bool) {
        if self.state.has_replicas != has_replicas {
            self.set_state(State { has_replicas, ..self.state.clone() });
        }
    }

    pub fn note(&mut self, line: &Line) {
        let Some(length) = self.file.as_ref().map(|file| file.length) else { return };
        let is_needless = matches!(line, Line::Deleted { .. }) && !self.has_journal;
        if length < file::MAX_BYTES && !is_needless {
            self.has_journal = true;
            self.append(line);
            if self.file.as_ref().is_some_and(|file| file.length >= file::MAX_BYTES) {
                log(
                    Level::Warning,
                    "the state file is full: until the next snapshot, a crash undoes further bans and blocks",
                );
            }
        }
    }

    /// After anything that may have changed what there is to lose, or whether the AOF is on.
    pub fn follow(&mut self, context: &Context, engine: &Engine) {
        let was_owing = std::mem::replace(&mut self.owes_loss, engine.owes_loss());
        self.has_aof = context.flags().has_aof();
        self.keeps_journal = !self.has_aof || context.flags().takes_snapshots();
        let mut state =
            State { holding: engine.dbs_with_something_to_lose(), ..self.state.clone() };
        if was_owing || self.owes_loss {
            self.saving.iter_mut().for_each(|saving| saving.is_complete = false);
            state.complete.clear();
        }
        if self.has_aof && !self.owes_loss && !state.complete.iter().any(|source| source == AOF) {
            state.complete.push(AOF.into());
        }
        self.set_state(state);
    }

    /// At each tick, and when the server's files may have other names or another folder.
    pub fn renew_file(&mut self, context: &Context, has_moved: bool) {
        if has_moved {
            self.files = Files::of(context);
        }
        if has_moved || self.has_failed {
            self.compact(self.journal_from);
        }
    }

    pub fn save_began(&mut self) {
        self.saving = Some(Saving {
            old_version: self.files.snapshot_version(),
            is_complete: !self.owes_loss,
            file_length: self.file.as_ref().map_or(0, |file| file.length),
        });
    }

    /// Not every child of the server writes a snapshot, and not every snapshot is finished.
    pub fn save_ended(&mut self) {
        let is_new = |saving: &Saving| saving.old_version != self.files.snapshot_version();
        let Some(saving) = self.saving.take().filter(is_new) else { return };
        let complete = &mut self.state.complete;
        complete.extend(self.files.snapshot_fingerprint().filter(|_| saving.is_complete));
        if complete.len() > MAX_COMPLETE_SOURCES {
            complete.remove(usize::from(complete[0] == AOF));
        }
        self.compact(saving.file_length.max(self.journal_from));
    }

    fn set_state(&mut self, state: State) {
        if self.state != state {
            self.state = state.clone();
            self.append(&Line::State(state));
        }
    }

    fn append(&mut self, line: &Line) {
        let Some(file) = self.file.as_mut().filter(|_| !self.has_failed) else { return };
        if let Err(why) = file.append(line, &self.syncer) {
            self.fail(&why);
        }
    }

    fn compact(&mut self, from: u64) {
        let tail = self.file.as_ref().filter(|_| self.has_journal).map(|file| file.tail(from));
        self.replace_file(tail.unwrap_or(Ok(Vec::new())));
    }

    fn replace_file(&mut self, journal: io::Result<Vec<u8>>) {
        let created = journal.and_then(|journal| {
            let file =
                StateFile::create(self.files.state_file(), &journal, &self.state, &self.syncer)?;
            Ok((file, !journal.is_empty()))
        });
        match created {
            Err(why) => self.fail(&why),
            Ok((file, has_journal)) => {
                // If it had another name, it would go on vouching for old snapshots.
                self.file.replace(file).iter().for_each(StateFile::spoil);
                self.journal_from = StateFile::start_of_journal(&self.state);
                self.saving.iter_mut().for_each(|saving| saving.file_length = 0);
                (self.has_journal, self.has_failed) = (has_journal, false);
            }
        }
    }

    fn fail(&mut self, why: &io::Error) {
        if std::mem::replace(&mut self.has_failed, true) {
            return;
        }
        match &self.file {
            Some(file) => file.spoil(),
            None => StateFile::spoil_path(&self.files.state_file()),
        }
        log(
            Level::Warning,
            &format!(
                "cannot write {} in the server's dir, so a start without an AOF will count as a \
                 loss, and a crash can undo bans: {why}",
                self.files.state_file().display()
            ),
        );
    }
}

/// Without the lines that a later flush or deletion has made void.
fn still_in_force(journal: Vec<Line>) -> Vec<Line> {
    let (mut flushed, mut deleted) = (BTreeSet::new(), BTreeSet::new());
    let counts = |line: &Line| match line {
        Line::Fields { db, name, .. } => {
            !flushed.contains(&None)
                && !flushed.contains(&Some(*db))
                && !deleted.contains(&(*db, name.clone()))
        }
        Line::Deleted { db, name } => {
            deleted.insert((*db, name.clone()));
            false
        }
        Line::Flushed(db) => {
            flushed.insert(*db);
            false
        }
        Line::State(_) => false,
    };
    let mut kept: Vec<_> = journal.into_iter().rev().filter(counts).collect();
    kept.reverse();
    kept
}
