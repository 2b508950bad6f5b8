//! The arguments and options of a history's commands.

use std::mem::{replace, swap};
use std::rc::Rc;

use testkit::json;

use super::scenes::Cue;
use super::{History, SUBJECTS};
use crate::model::step::{
    Along, Command, Demand, Login, Spending, SubjectVerb, Token, TokenVerb, Verb,
};
use crate::model::system::System;
use crate::model::world::HOLDER;

pub const DEMANDS: [Demand; 9] = [
    Demand::Scope("read"),
    Demand::Scope("write"),
    Demand::AnyOf("tenant", &["acme", "other"]),
    Demand::AnyOf("realm_access.roles", &["admin", "staff"]),
    Demand::AnyOf("/realm_access/roles", &["guest"]),
    Demand::NoClaim("cnf"),
    Demand::NoClaim("cnf.jkt"),
    Demand::Claim("tenant", "zeta"),
    Demand::Claim("/realm_access/roles/0", "staff"),
];

const CUTOFF_CLAIMS: [(&str, &str); 4] = [
    ("tenant", "acme"),
    ("tenant", "zeta"),
    ("realm_access.roles", "staff"),
    ("/realm_access/roles", "guest"),
];

impl History {
    /// `None` if the cue is for no command.
    pub(super) fn command(&mut self, cue: Cue, system: &dyn System) -> Option<Command> {
        let (realm, verb) = if let Some((token, verb)) = self.on_token(cue, system) {
            let realm = self.dice.weighted(&[(20, token.issuer), (4, "*"), (1, self.realm)]);
            (realm, Verb::Token(token, verb))
        } else if let Some(verb) = self.on_subject(cue, system) {
            (self.realm, Verb::Subject(self.subject, verb))
        } else {
            match cue {
                Cue::Health => (self.dice.pick(&["*", self.realm]), Verb::Health),
                Cue::RevokeAll => {
                    (self.dice.mostly(self.realm).unwrap_or("*"), self.cutoff(system))
                }
                Cue::Block => {
                    self.blocked = self.dice.pick(&CUTOFF_CLAIMS);
                    let seconds = self.dice.either(&[None, Some(1), Some(20)], &[None, Some(9000)]);
                    (
                        self.realm,
                        Verb::Block { target: self.target(), claim: self.blocked, seconds },
                    )
                }
                Cue::Unblock => {
                    (self.realm, Verb::Unblock { target: self.target(), claim: self.blocked })
                }
                Cue::Adopt => (self.realm, Verb::Adopt { target: self.target() }),
                Cue::RevokeByNewClaim => {
                    let claim = Some((format!("claim-{}", self.steps), "any"));
                    (self.realm, Verb::RevokeAll { target: self.target(), claim, before: None })
                }
                _ => return None,
            }
        };
        // Without the option, JWT.HEALTH is about all realms.
        let implied = if matches!(verb, Verb::Health) { "*" } else { "default" };
        Some(Command {
            realm: (realm != implied).then_some(realm),
            by: self.dice.pick(&[None, Some("desk")]),
            reason: self.dice.pick(&[None, None, Some("\"lost\"")]),
            verb,
        })
    }

    fn on_token(&mut self, cue: Cue, system: &dyn System) -> Option<(Rc<Token>, TokenVerb)> {
        let token = match cue {
            Cue::Sign => self.usual_token(system),
            Cue::SignOddly => self.odd_token(system),
            Cue::SignElsewhere => {
                let next = self.any_session();
                self.previous_session = replace(&mut self.session, next);
                self.usual_token(system)
            }
            Cue::SignAsBefore => {
                swap(&mut self.session, &mut self.previous_session);
                self.usual_token(system)
            }
            Cue::Logout if self.dice.one_in(2) => {
                let token = Token { is_logout: true, ..self.odd_token(system) };
                return Some((self.sign(token), TokenVerb::Logout));
            }
            Cue::Prove => {
                let (token, now) = (self.recent_token(), system.now() / 1000);
                let (method, age) =
                    self.dice.weighted(&[(6, ("GET", 0)), (1, ("PUT", 0)), (1, ("GET", 99))]);
                let bare = token.text.rsplit('}').next().unwrap();
                let proof = HOLDER.proof(bare, json!({"htm": method, "iat": now - age}));
                let is_good = token.claims.get("cnf").is_some() && (method, age) == ("GET", 0);
                return Some((token, TokenVerb::Prove { proof, is_good }));
            }
            _ => return self.on_recent_token(cue).map(|verb| (self.recent_token(), verb)),
        };
        Some((self.sign(token), TokenVerb::Check(self.demands())))
    }

    fn on_recent_token(&mut self, cue: Cue) -> Option<TokenVerb> {
        Some(match cue {
            Cue::Check => TokenVerb::Check(self.demands()),
            Cue::Explain => TokenVerb::Explain(self.demands()),
            Cue::IsRevoked => TokenVerb::IsRevoked,
            Cue::Revoke => {
                TokenVerb::Revoke(self.dice.weighted(&[(2, Along::Nothing), (1, Along::Session)]))
            }
            Cue::RevokeWithSession => TokenVerb::Revoke(Along::Session),
            Cue::RevokeSoFar => TokenVerb::Revoke(Along::SessionSoFar),
            Cue::Logout => TokenVerb::Logout,
            Cue::Consume => {
                let spending = Spending {
                    grace: self.dice.either(&[0, 0, 5, 30], &[0, 0, 9000]),
                    on_reuse: self.dice.pick(&["NONE", "SESSION", "SUBJECT"]),
                    attempt: self.dice.pick(&[None, Some("a"), Some("b")]),
                };
                TokenVerb::Consume(self.demands(), spending)
            }
            _ => return None,
        })
    }

    fn demands(&mut self) -> Vec<Demand> {
        let count = self.dice.pick(&[0, 0, 0, 0, 0, 1, 1, 2]);
        let bound = self.dice.mostly(Demand::Bound);
        (0..count).map(|_| self.dice.pick(&DEMANDS)).chain(bound).collect()
    }

    fn on_subject(&mut self, cue: Cue, system: &dyn System) -> Option<SubjectVerb> {
        let (session, version) =
            (self.session.clone(), system.version_of(self.realm, self.subject));
        Some(match cue {
            Cue::RevokeId => {
                let token = self.recent_token();
                (self.realm, self.subject) = (token.issuer, token.subject.unwrap_or(self.subject));
                SubjectVerb::RevokeId { id: token.id.clone(), exp: token.exp }
            }
            Cue::EndSession => SubjectVerb::EndSession { session, owned: self.dice.one_in(2) },
            Cue::Bump => SubjectVerb::Bump,
            Cue::GetVersion => SubjectVerb::GetVersion,
            Cue::SetVersion => SubjectVerb::SetVersion(self.dice.random.i64(0..version + 3)),
            Cue::Ban => {
                SubjectVerb::Ban(self.dice.either(&[None, Some(1), Some(40)], &[None, Some(9000)]))
            }
            Cue::IsBanned => SubjectVerb::IsBanned,
            Cue::Unban => SubjectVerb::Unban,
            Cue::Start => SubjectVerb::StartSession(session, self.login(version)),
            Cue::StartBriefly => {
                let brief = Some(self.dice.either(&[10, 30], &[9000]));
                let (idle, lifetime) =
                    self.dice.pick(&[(brief, None), (None, brief), (brief, brief)]);
                SubjectVerb::StartSession(session, Login { idle, lifetime, ..self.login(version) })
            }
            Cue::StartAlone => {
                let (max, when_full) = (Some(1), Some("REJECT"));
                SubjectVerb::StartSession(session, Login { max, when_full, ..self.login(version) })
            }
            Cue::Sessions => SubjectVerb::Sessions,
            Cue::EndOthers => SubjectVerb::EndOthers(session),
            Cue::History => SubjectVerb::History(self.dice.pick(&[None, Some(2), Some(500)])),
            Cue::Forget => SubjectVerb::Forget,
            _ => return None,
        })
    }

    fn login(&mut self, version: i64) -> Login {
        let dice = &mut self.dice;
        let mut timeout =
            || dice.either(&[None, None, None, Some(5), Some(40), Some(900)], &[None, Some(9000)]);
        Login {
            idle: timeout(),
            lifetime: timeout(),
            version: dice.weighted(&[(6, None), (3, Some(version)), (1, Some(1))]),
            max: dice.pick(&[None, None, Some(1), Some(2), Some(3)]),
            when_full: dice.pick(&[None, None, Some("REPLACE"), Some("REJECT")]),
            info: dice.pick(&[None, Some("phone"), Some("laptop")]),
        }
    }

    fn cutoff(&mut self, system: &dyn System) -> Verb {
        let offset = self.dice.either(
            &[None, None, None, Some(-1), Some(-10), Some(-100), Some(60), Some(66), Some(81)],
            &[None, None, Some(-1000), Some(1000), Some(9000)],
        );
        let claim = self.dice.one_in(2).then(|| self.dice.pick(&CUTOFF_CLAIMS));
        let wrong_target = self.dice.pick(&[SUBJECTS[0], "*", "{bob}"]);
        Verb::RevokeAll {
            target: if self.dice.one_in(12) { wrong_target.into() } else { self.target() },
            claim: claim.map(|(name, value)| (name.into(), value)),
            before: offset.map(|offset| system.now() / 1000 + offset),
        }
    }

    fn target(&self) -> String {
        if self.world.is_cluster { self.world.braced(self.subject) } else { "*".into() }
    }
}
