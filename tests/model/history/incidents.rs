//! What happens between a history's commands: time, settings, scans and other programs' writes.

use super::History;
use super::scenes::Cue;
use crate::model::step::Incident;
use crate::model::system::System;
use crate::model::world::{Clock, KEY_FILES, REALMS_FILES};

impl History {
    /// `None` if the cue is for nothing that can happen in this world.
    pub(super) fn incident(&mut self, cue: Cue, system: &dyn System) -> Option<Incident> {
        let millis = match cue {
            Cue::Restart => return Some(Incident::Restart),
            Cue::Evicting(is_on) => return Some(Incident::EvictingPolicy(is_on)),
            Cue::Keyless(is_keyless) => {
                let file = if is_keyless { "" } else { KEY_FILES[0] };
                return Some(Incident::Configure("key-file", file.into()));
            }
            Cue::ForeignWrite if !self.world.is_orderly => return self.foreign_write(system),
            Cue::Disturbance => return self.disturbance(),
            Cue::Pause => self.dice.pick(&[0, 1, 499, 1000, 1000, 5000]),
            Cue::TimeOut => self.dice.pick(&[10_000, 29_999, 30_000, 31_000]),
            Cue::Outlast => {
                self.entry_lifetime() + self.dice.pick(&[-30_000, -1500, 0, 1, 1, 9000])
            }
            Cue::CatchUp => self.latest_time + 2 - system.now(),
            _ => return None,
        };
        self.wait(millis)
    }

    /// How long an ended session is remembered: `max-ttl`, `leeway` and a minute.
    fn entry_lifetime(&mut self) -> i64 {
        match self.realm {
            "default" => self.dice.pick(&[360_000, 365_000]),
            "shop" => 185_000,
            _ => 380_000,
        }
    }

    fn wait(&self, millis: i64) -> Option<Incident> {
        let is_possible = millis >= 0 || !self.world.is_orderly;
        (self.world.clock == Clock::HandSet && is_possible).then_some(Incident::Wait { millis })
    }

    fn foreign_write(&mut self, system: &dyn System) -> Option<Incident> {
        let mut names = system.keys();
        names.push(self.entry_name());
        let name = self.dice.pick(&names);
        Some(match self.dice.random.u8(..20) {
            0..2 => {
                let lasts =
                    self.dice.either(&[None, Some(1), Some(20_000)], &[None, Some(9_000_000)]);
                Incident::Set {
                    name: self.entry_name(),
                    ends: lasts.map(|millis| system.now() + millis),
                }
            }
            // The trail's expiry is the module's own business.
            2 if name.starts_with("jwt-history") || name.starts_with("jwt-audit") => return None,
            2 => {
                let ends = system.now() + self.dice.either(&[20_000], &[9_000_000]);
                Incident::Expire { name, ends }
            }
            3..10 => Incident::Delete(name),
            10..13 => Incident::Rename(self.entry_name(), self.entry_name()),
            13..19 if self.world.is_cluster => return None,
            13..16 => Incident::MoveToOtherDb(name),
            16..18 => Incident::SelectOtherDb,
            18 => Incident::SwapDbs,
            _ => Incident::FlushDb,
        })
    }

    fn entry_name(&mut self) -> String {
        let tag = self.world.braced(self.subject);
        let realm = self.dice.pick(&["", "", "/shop"]);
        match self.dice.random.u8(..6) {
            0 => format!("{tag}elsewhere"),
            1 | 2 => format!("jwt-session{realm}:{tag}{}", self.any_session()),
            _ => format!("jwt-blacklist{realm}:{tag}{}", self.any_id()),
        }
    }

    fn disturbance(&mut self) -> Option<Incident> {
        match self.dice.random.u8(..44) {
            0..14 => {
                let millis =
                    self.dice.pick(&[1, 499, 1000, 1000, 5000, 30_000, 90_000, -1000, -20_000]);
                self.wait(millis)
            }
            14..20 => self.setting(),
            20..23 => Some(Incident::Rebuild),
            23 => Some(Incident::Reload),
            _ => Some(Incident::Scan { keys: self.dice.random.usize(1..40) }),
        }
    }

    fn setting(&mut self) -> Option<Incident> {
        let choices = match (self.world.is_orderly, self.world.clock) {
            (false, Clock::HandSet) => 11,
            _ => 8,
        };
        let dice = &mut self.dice;
        let (name, value) = match dice.random.u8(..choices) {
            0 => ("key-file", dice.mostly(KEY_FILES[0]).unwrap_or(KEY_FILES[1]).into()),
            1 => ("cache-size", dice.pick(&["0", "4kb", "1mb", "1mb"]).into()),
            2 => ("bloom-capacity", dice.pick(&["0", "2", "1000", "1000"]).into()),
            3 if self.world.is_cluster => return None,
            3 => ("max-entries", dice.pick(&["0", "1000"]).into()),
            4 => ("realms-file", dice.mostly(REALMS_FILES[1]).unwrap_or(REALMS_FILES[0]).into()),
            5 => ("unique-ids", dice.pick(&["yes", "no"]).into()),
            6 => ("unique-sessions", dice.pick(&["yes", "no"]).into()),
            7 => (
                "audit-retention",
                dice.either(&["0", "200", "9000"], &["0", "9000", "9000"]).into(),
            ),
            8 => ("leeway", dice.pick(&["0", "5"]).into()),
            9 => ("max-ttl", dice.pick(&["60", "300"]).into()),
            _ => ("long-lived", dice.pick(&["limit", "limit", "allow"]).into()),
        };
        Some(Incident::Configure(name, value))
    }
}
