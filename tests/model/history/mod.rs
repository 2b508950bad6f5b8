//! Random steps over a few names, so that they often meet.

mod commands;
mod dice;
mod incidents;
mod scenes;
mod tokens;

use std::collections::VecDeque;
use std::rc::Rc;

pub use commands::DEMANDS;
use dice::Dice;
use fastrand::Rng;
use scenes::{COMMANDS, Cue, SCENES};

use super::step::{Incident, Step, Token};
use super::system::System;
use super::world::{SUBJECTS, World};

pub struct History {
    dice: Dice,
    world: World,
    opening: Vec<Incident>,
    scene: VecDeque<Cue>,
    /// What the scene is about.
    realm: &'static str,
    subject: &'static str,
    session: String,
    previous_session: String,
    /// The claim and the value of the last block.
    blocked: (&'static str, &'static str),
    /// The recent ones, which the cache may hold.
    tokens: Vec<Rc<Token>>,
    steps: usize,
    latest_time: i64,
}

impl History {
    pub fn new(seed: u64, world: World) -> Self {
        let mut dice = Dice { random: Rng::with_seed(seed), clock: world.clock };
        let opening = [
            ("audit-retention", dice.either(&["0", "200", "9000"], &["9000"])),
            ("leeway", dice.either(&["0", "5"], &["7200"])),
            ("unique-sessions", dice.pick(&["yes", "no"])),
        ];
        Self {
            dice,
            world,
            opening: opening.map(|(name, value)| Incident::Configure(name, value.into())).into(),
            scene: [Cue::Sign].into(),
            realm: "default",
            subject: SUBJECTS[0],
            session: "first".into(),
            previous_session: "first".into(),
            blocked: ("tenant", "acme"),
            tokens: Vec::new(),
            steps: 0,
            latest_time: 0,
        }
    }

    /// The system tells the time, and what an application would know: the version to sign with.
    pub fn next(&mut self, system: &dyn System) -> Step {
        if let Some(incident) = self.opening.pop() {
            return Step::Happen(incident);
        }
        self.steps += 1;
        self.latest_time = self.latest_time.max(system.now());
        loop {
            let cue = match self.scene.pop_front() {
                Some(Cue::Anything) => self.dice.weighted(COMMANDS),
                Some(cue) => cue,
                None => {
                    self.begin_scene();
                    continue;
                }
            };
            if let Some(command) = self.command(cue, system) {
                return Step::Send(command);
            }
            if let Some(incident) = self.incident(cue, system) {
                return Step::Happen(incident);
            }
        }
    }

    /// The realm and the subject that the current scene is about.
    pub fn focus(&self) -> (&'static str, &'static str) {
        (self.realm, self.subject)
    }

    fn begin_scene(&mut self) {
        self.scene.extend(self.dice.weighted(SCENES));
        self.realm = self.dice.weighted(&[(6, "default"), (3, "shop"), (1, "late")]);
        self.subject = self.dice.pick(&SUBJECTS);
        self.session = self.any_session();
    }

    /// The choice moves on slowly, since an id that has ended is of little further use.
    fn any_session(&mut self) -> String {
        let owner = if self.world.is_orderly { self.subject } else { "s" };
        format!("{owner}-{}", self.steps / 40 + self.dice.random.usize(..5))
    }
}
