//! Takes a history's steps, notes what a user can see of each, and holds the properties against that.

use std::cell::RefCell;
use std::collections::BTreeSet;

use serde_json::Value;

use super::core::Core;
use super::history::History;
use super::properties::{self, ALWAYS, IN_ORDERLY_WORLDS};
use super::step::{Command, Incident, Step, SubjectVerb, Verb};
use super::system::{Session, System, first_word};
use super::watch::Watch;

/// One step, as a user sees it.
pub struct Seen<'a> {
    /// As it is after the step.
    pub system: &'a dyn System,
    /// Has the same settings, and no data.
    pub blank: &'a RefCell<Core>,
    pub number: usize,
    pub step: &'a Step,
    /// The Unix millisecond before the step.
    pub sent_at: i64,
    /// It has stepped back, and not yet caught up.
    pub is_clock_behind: bool,
    /// Empty for an incident.
    pub answer: String,
    pub events: Vec<Value>,
    pub has_written: bool,
    /// Whom the step is about.
    pub realm: &'static str,
    pub subject: &'static str,
    /// That subject's. Both are empty unless the node could tell both.
    pub sessions_before: Vec<Session>,
    pub sessions_after: Vec<Session>,
    /// The step since which the realm has had `unique-sessions no`.
    pub reuses_ids_since: Option<usize>,
    pub reached: &'a RefCell<BTreeSet<String>>,
}

impl Seen<'_> {
    pub fn command(&self) -> Option<&Command> {
        match self.step {
            Step::Send(command) => Some(command),
            Step::Happen(_) => None,
        }
    }

    pub fn verb(&self) -> Option<&Verb> {
        self.command().map(|command| &command.verb)
    }

    pub fn status(&self) -> &str {
        first_word(&self.answer)
    }

    /// The session that this step has started.
    pub fn started(&self) -> Option<&String> {
        match self.verb()? {
            Verb::Subject(_, SubjectVerb::StartSession(session, _)) => {
                (self.status() == "started").then_some(session)
            }
            _ => None,
        }
    }

    pub fn was_listed(&self, session: &str) -> bool {
        self.sessions_before.iter().any(|listed| listed.id == session)
    }

    pub fn is_listed(&self, session: &str) -> bool {
        self.sessions_after.iter().any(|listed| listed.id == session)
    }

    /// Notes that the histories have led to a situation.
    pub fn reach(&self, situation: impl Into<String>) {
        self.reached.borrow_mut().insert(situation.into());
    }
}

struct Run<S> {
    system: S,
    blank: RefCell<Core>,
    watch: Watch,
    latest_time: i64,
    default_reuses_ids_since: Option<usize>,
    reached: RefCell<BTreeSet<String>>,
}

/// Returns the answers, events and situations that came up.
pub fn run(system: impl System, seed: u64, steps: usize) -> BTreeSet<String> {
    let world = system.world();
    let (mut history, mut log) = (History::new(seed, world), Vec::new());
    let mut run = Run {
        system,
        blank: Core::new(world).into(),
        watch: Watch::default(),
        latest_time: 0,
        default_reuses_ids_since: None,
        reached: RefCell::default(),
    };
    for number in 0..steps {
        let (step, now) = (history.next(&run.system), run.system.now());
        let (answer, result) = run.take(number, &step, history.focus());
        log.push((now, step, answer));
        if let Err(why) = result {
            for (now, step, answer) in &log[number.saturating_sub(60)..] {
                eprintln!("{now} {step:?} => {answer}");
            }
            panic!("{why}\nat step {number} of seed {seed} in {world:?}");
        }
    }
    if let Err(why) = properties::the_entry_count_is_right(&mut run.system) {
        panic!("{why}\nafter seed {seed} in {world:?}");
    }
    run.reached.take()
}

impl<S: System> Run<S> {
    /// Returns the answer, and the first property that fails.
    fn take(
        &mut self,
        number: usize,
        step: &Step,
        focus: (&'static str, &'static str),
    ) -> (String, Result<(), String>) {
        let (mut realm, mut subject) = focus;
        if let Step::Send(Command { verb: Verb::Token(token, _), .. }) = step {
            (realm, subject) = (token.issuer, token.subject.unwrap_or(subject));
            self.watch.add(&self.system, token, number);
        }
        let sessions_before = self.system.sessions(realm, subject);
        let (stamp, sent_at) = (self.system.data_stamp(), self.system.now());
        self.latest_time = self.latest_time.max(sent_at);
        let answer = match step {
            Step::Send(command) => self.system.send(command),
            Step::Happen(incident) => {
                self.happen(incident, number);
                String::new()
            }
        };
        let (has_written, events) = (self.system.data_stamp() != stamp, self.system.published());
        let (sessions_before, sessions_after) =
            sessions_before.zip(self.system.sessions(realm, subject)).unwrap_or_default();
        let reuses_ids_since = match realm {
            "default" => self.default_reuses_ids_since,
            _ => (realm == "shop").then_some(0),
        };
        let seen = Seen {
            system: &self.system,
            blank: &self.blank,
            number,
            step,
            sent_at,
            is_clock_behind: self.system.now() < self.latest_time,
            answer,
            events,
            has_written,
            realm,
            subject,
            sessions_before,
            sessions_after,
            reuses_ids_since,
            reached: &self.reached,
        };
        self.watch.observe(&seen);
        let more = if self.system.world().is_orderly { IN_ORDERLY_WORLDS } else { &[] };
        let result = ALWAYS.iter().chain(more).try_for_each(|holds| holds(&seen, &self.watch));
        note_reached(&seen, &self.watch);
        if let Some(session) = seen.started() {
            self.watch.add(&self.system, &properties::fresh_token(&seen, session), number);
        }
        (seen.answer, result)
    }

    fn happen(&mut self, incident: &Incident, number: usize) {
        self.system.happen(incident);
        if let Incident::Configure(name, value) = incident {
            self.blank.get_mut().happen(incident);
            if *name == "unique-sessions" {
                let since = self.default_reuses_ids_since.unwrap_or(number);
                self.default_reuses_ids_since = (value == "no").then_some(since);
            }
        }
    }
}

fn note_reached(seen: &Seen, watch: &Watch) {
    match seen.verb() {
        Some(Verb::Subject(_, SubjectVerb::StartSession(..))) => {
            seen.reach(format!("login:{}", seen.status()));
        }
        Some(Verb::Health) => seen.reach(format!("health:{}", seen.status())),
        Some(Verb::Token(..) | Verb::RevokeAll { .. }) => seen.reach(seen.status()),
        _ => {}
    }
    for cause in watch.tokens.iter().filter_map(|watched| watched.after.strip_prefix("revoked ")) {
        seen.reach(format!("cause:{cause}"));
    }
    for event in &seen.events {
        for name in ["event", "realm", "ended"] {
            event[name].as_str().iter().for_each(|value| seen.reach(format!("{name}:{value}")));
        }
    }
}
