//! Holding a revocation's reply until every replica has it.
//!
//! `WAIT` cannot serve: called by a module, it answers at once, and wrongly. So the client is blocked,
//! the replicas are asked for their offsets, and a timer reads those from `INFO`.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::host::{Blocked, Context};

/// Sentinel promotes a replica before it tells the primary, which meanwhile only sees it leave.
const DOUBT_AFTER_LEAVING: Duration = Duration::from_secs(15);

/// No event tells of a replica until its full sync has ended.
const READING_HOLDS_FOR: Duration = Duration::from_millis(1);

/// Its address, and its number among those with that address: behind a proxy all have the same.
type Replica = (String, usize);

/// The offset that a replica has acknowledged, which is 0 during a full sync. There is none before
/// the fork for its snapshot: that will have every write so far, and stock servers put it off.
type Progress = Option<i64>;

/// Stands for the replicas of the run before this one, until one of them is back.
const BEFORE_THE_START: Replica = (String::new(), 0);

/// What a blocked client gets.
pub struct Confirmation {
    pub reply: i64,
    pub is_confirmed: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Prospect {
    NoReplicas,
    Doubtful,
    WorthWaiting,
}

#[derive(Default)]
pub struct Replicas(RefCell<State>);

#[derive(Default)]
struct State {
    connected: BTreeMap<Replica, Progress>,
    /// When each has left that has not come back.
    left: BTreeMap<Replica, Instant>,
    /// An offset that some replica did not reach in time.
    missed: Option<i64>,
    /// When `connected` was read, unless a replica has come or gone since.
    read_at: Option<Instant>,
    /// A fork may be for a new replica, whose snapshot lacks every later write.
    had_child: bool,
    waiters: Vec<Waiter>,
}

struct Waiter {
    /// With its reply. A waiter without one only finds out whether a replica is late.
    client: Option<(Blocked, i64)>,
    deadline: Instant,
    /// Unknown until its command has ended, and its writes are in the stream.
    offset: Option<i64>,
}

impl Replicas {
    pub(super) fn changed(&self) {
        self.0.borrow_mut().read_at = None;
    }

    /// One of them may have been promoted while this server was down.
    pub(super) fn await_return(&self) {
        self.0.borrow_mut().left.insert(BEFORE_THE_START, Instant::now());
    }

    /// Its earlier replicas say nothing of its next ones. Waiters see that at the next poll.
    pub(super) fn role_changed(&self) {
        let waiters = self.0.take().waiters;
        waiters.into_iter().for_each(|waiter| waiter.finish(false));
    }

    pub fn prospect(&self, context: &Context) -> Prospect {
        let mut state = self.0.borrow_mut();
        let has_child = context.flags().has_child();
        let is_current = std::mem::replace(&mut state.had_child, has_child) == has_child
            && state.read_at.is_some_and(|at| at.elapsed() < READING_HOLDS_FOR);
        if !is_current || state.is_doubtful() {
            state.refresh(context);
        }
        match state.slowest() {
            _ if state.is_doubtful() => Prospect::Doubtful,
            None => Prospect::NoReplicas,
            Some(_) => Prospect::WorthWaiting,
        }
    }

    pub(super) fn add_waiter(&self, client: Option<(Blocked, i64)>, patience: Duration) {
        let waiters = &mut self.0.borrow_mut().waiters;
        if client.is_some() || waiters.last().is_none_or(|last| last.offset.is_some()) {
            waiters.push(Waiter { client, deadline: Instant::now() + patience, offset: None });
        }
    }

    /// Returns whether anybody still waits.
    pub(super) fn poll(&self, context: &Context) -> bool {
        let state = &mut *self.0.borrow_mut();
        let offset = state.refresh(context);
        let new = state.waiters.iter_mut().filter(|waiter| waiter.offset.is_none());
        // Unasked, a replica tells its offset once a second.
        if new.map(|waiter| waiter.offset = Some(offset)).count() > 0
            && !context.are_writes_paused()
        {
            context.ask_replicas_for_offsets();
        }
        let (slowest, now) = (state.slowest().unwrap_or(i64::MAX), Instant::now());
        for waiter in std::mem::take(&mut state.waiters) {
            if !state.left.is_empty() || Some(slowest) >= waiter.offset {
                waiter.finish(state.left.is_empty());
            } else if now >= waiter.deadline {
                state.missed = state.missed.max(waiter.offset);
                waiter.finish(false);
            } else {
                state.waiters.push(waiter);
            }
        }
        !state.waiters.is_empty()
    }
}

impl State {
    fn is_doubtful(&self) -> bool {
        self.missed.is_some() || !self.left.is_empty()
    }

    fn slowest(&self) -> Progress {
        self.connected.values().flatten().copied().min()
    }

    /// Returns the primary's own offset.
    fn refresh(&mut self, context: &Context) -> i64 {
        let info = context.info_section(c"replication");
        let lines = (0..).map_while(|number| info.field(&format!("slave{number}")));
        let connected = parse_replicas(lines, context.flags().has_child());
        let was_connected = std::mem::replace(&mut self.connected, connected);
        let gone = was_connected.into_keys().filter(|known| !self.connected.contains_key(known));
        self.left.extend(gone.map(|replica| (replica, Instant::now())));
        let slowest = self.slowest();
        self.left.retain(|replica, since| {
            let is_back = self.connected.get(replica).is_some_and(Option::is_some)
                || (*replica == BEFORE_THE_START && slowest.is_some());
            !is_back && since.elapsed() < DOUBT_AFTER_LEAVING
        });
        self.missed.take_if(|offset| slowest.is_none_or(|slowest| slowest >= *offset));
        self.read_at = Some(Instant::now());
        info.field("master_repl_offset").and_then(|text| text.parse().ok()).unwrap_or(i64::MAX)
    }
}

/// From lines such as `ip=…,port=…,state=online,offset=…`.
fn parse_replicas(
    lines: impl Iterator<Item = String>,
    has_child: bool,
) -> BTreeMap<Replica, Progress> {
    let (mut replicas, mut fetching) = (BTreeMap::<Replica, Progress>::new(), Vec::new());
    for line in lines {
        let field = |name| {
            let mut pairs = line.split(',').filter_map(|pair| pair.split_once('='));
            pairs.find(|(key, _)| *key == name).map_or("", |(_, value)| value)
        };
        let (port, offset) = (field("port"), field("offset").parse().unwrap_or(0));
        let address = format!("{}:{port}", field("ip"));
        let is_backup = port == "0" && offset == 0;
        if is_backup {
            continue;
        }
        let progress = (has_child || field("state") != "wait_bgsave").then_some(offset);
        if field("type") == "rdb-channel" {
            fetching.push((address, progress));
        } else {
            let number = replicas.keys().filter(|(known, _)| *known == address).count();
            replicas.insert((address, number), progress);
        }
    }
    // Valkey can send the snapshot on a connection of its own, which comes before the other.
    for (address, progress) in fetching {
        replicas.entry((address, 0)).or_insert(progress);
    }
    replicas
}

impl Waiter {
    fn finish(self, is_confirmed: bool) {
        if let Some((client, reply)) = self.client {
            client.resume_with(Box::new(Confirmation { reply, is_confirmed }));
        }
    }
}
