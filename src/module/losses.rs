//! Joins the server's events to the trace and the engine's ledgers.

use super::Jwt;
use super::timers::Timer;
use super::trace::{Line, Trace};
use crate::host::{Context, Level, Source, log};
use crate::revocation::subject::{BANNED_UNTIL, RECORD_FIELDS};
use crate::revocation::{KeyChange, Keyspace, Kind, cutoff};

impl Jwt {
    /// When the data is loaded, or without any at the first tick. Either comes before any command.
    pub(super) fn judge_start(&self, context: &Context) {
        let empty_start = self.configuration.applied.borrow().module.empty_start;
        let (trace, journal) =
            Trace::begin(context, &self.engine, self.first_load.get(), empty_start);
        // Before the trace is in place, since its file has these lines already.
        let restored = journal.iter().filter(|line| self.restore(context, line)).count();
        if restored > 0 {
            log(
                Level::Notice,
                &format!("changes to bans and blocks restored from the state file: {restored}"),
            );
        }
        if trace.had_replicas {
            self.replicas.await_return();
        }
        self.trace.replace(Some(trace));
        let flags = context.flags();
        if !flags.has_aof() {
            let event = if flags.takes_snapshots() { "a crash" } else { "any restart" };
            log(
                Level::Warning,
                &format!(
                    "the AOF is off, so {event} after a revocation logs everybody out. To turn it on \
                     safely, send CONFIG SET appendonly yes and then CONFIG REWRITE: put into \
                     redis.conf first, it makes the server ignore its snapshot"
                ),
            );
        }
    }

    /// A cluster is down just after a start, and would refuse the same as a command.
    fn restore(&self, context: &Context, line: &Line) -> bool {
        let Line::Fields { db, name, fields } = line else { return false };
        let name = name.as_bytes();
        if self.engine.followed_kind(name).is_none() || !context.select(*db) {
            return false;
        }
        let (was_there, is_there) = context.put_fields(name, fields);
        let change = match (was_there, is_there) {
            (false, true) => KeyChange::Arrived,
            (true, false) => KeyChange::Left,
            _ => KeyChange::Changed,
        };
        self.engine.key_changed(*db, name, change);
        true
    }

    /// Nothing is traced until the start has been judged.
    pub(super) fn with_trace(&self, work: impl FnOnce(&mut Trace)) {
        self.trace.borrow_mut().as_mut().map(work);
    }

    pub(super) fn trace_key(
        &self,
        context: &Context,
        event: &[u8],
        name: &[u8],
        change: KeyChange,
    ) {
        let (db, kind) = (context.db(), self.engine.followed_kind(name));
        if kind == Some(Kind::Ledger) {
            if self.server(context).role().is_replica {
                self.engine.ledger_replicated(db, name);
            }
            return;
        }
        let mut keeps_journal = false;
        self.with_trace(|trace| {
            if change != KeyChange::Left {
                trace.note_revocation(db, &self.engine.leads());
            }
            keeps_journal = trace.keeps_journal;
        });
        if let (Some(kind), Ok(name), true) = (kind, str::from_utf8(name), keeps_journal)
            && let Some(line) = self.line_for(context, kind, event, name)
        {
            self.with_trace(|trace| trace.note(&line));
        }
    }

    /// What a key event means for bans and blocks. This goes by key events, so that a replica has
    /// its primary's when it is promoted.
    fn line_for(&self, context: &Context, kind: Kind, event: &[u8], name: &str) -> Option<Line> {
        let (server, db) = (self.server(context), context.db());
        let names = match (kind, event) {
            (Kind::Subject | Kind::Cutoffs | Kind::SharedCutoffs, b"del") => {
                return Some(Line::Deleted { db, name: name.into() });
            }
            (Kind::Subject, b"hdel") => RECORD_FIELDS.map(String::from).into(),
            (Kind::Subject, b"hset" | b"restore") => {
                server.field(name, BANNED_UNTIL).ok()??;
                RECORD_FIELDS.map(String::from).into()
            }
            (Kind::Cutoffs | Kind::SharedCutoffs, b"hset" | b"restore") => {
                cutoff::fields_of_blocks(&server, name, event == b"restore")?
            }
            _ => return None,
        };
        let values = server.values(name, &names).ok()?.into_iter();
        let values = values.map(|value| Some(String::from_utf8_lossy(value?.bytes()).into()));
        Some(Line::Fields {
            db,
            name: name.into(),
            fields: names.into_iter().zip(values).collect(),
        })
    }

    pub(super) fn load_ended(&self, context: &Context, is_complete: bool) {
        self.engine.loaded();
        if is_complete {
            // The flush that came before it has taken nothing away.
            self.engine.trust_primary(crate::host::now());
        }
        let server = self.server(context);
        while self.engine.read_next_ledger(&server) {}
        // A client that has connected during the load is served before the first tick.
        if is_complete && self.trace.borrow().is_none() {
            self.judge_start(context);
        }
        self.attend_to_ledgers(context);
    }

    /// After anything that may be a loss.
    pub fn attend_to_ledgers(&self, context: &Context) {
        self.with_trace(|trace| trace.follow(context, &self.engine));
        self.schedule_ledger_work(context);
    }

    pub(super) fn schedule_ledger_work(&self, context: &Context) {
        if self.engine.has_ledger_work() && self.trace.borrow().is_some() {
            self.timers.start::<Self>(context, Timer::Ledgers);
        }
    }
}

/// For a module that is loaded into a running server, and so has not seen that server's start.
pub(super) fn source_of_running_server(context: &Context) -> Option<Source> {
    let [clients] = context.server_info(c"clients", [c"connected_clients"]);
    let source = if context.flags().has_aof() { Source::Aof } else { Source::Snapshot };
    clients.is_some_and(|count| count != "0").then_some(source)
}
