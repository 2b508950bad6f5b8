//! The tokens of a history.

use std::rc::Rc;

use serde_json::Value;
use testkit::{json, merged};

use super::History;
use crate::model::step::Token;
use crate::model::system::System;
use crate::model::world::{HOLDER, KEY_FILES, TAG_OF_IDS};

impl History {
    /// Some last as long as any token can: from a clock that is a minute ahead, and for `max-ttl`.
    pub(super) fn usual_token(&mut self, system: &dyn System) -> Token {
        let (now, version) = (system.now() / 1000, system.version_of(self.realm, self.subject));
        Token {
            text: String::new(),
            key_file: KEY_FILES[0],
            issuer: self.realm,
            id: self.any_id(),
            subject: Some(self.subject),
            session: self.dice.mostly(self.session.clone()),
            version: self.dice.pick(&[None, Some(version)]),
            iat: Some(now + self.dice.either(&[0, 0, 0, 1, 60], &[-100, 3600, 3600, 3600])),
            exp: Some(now + self.dice.either(&[200, 2000], &[9000])),
            is_logout: false,
            claims: self.claims(),
        }
    }

    pub(super) fn odd_token(&mut self, system: &dyn System) -> Token {
        let (usual, dice, now) = (self.usual_token(system), &mut self.dice, system.now() / 1000);
        let iat = dice.either(&[0, 0, 1, -1, -70, 30, 70, 900], &[-20_000, -100, 3600, 3600]);
        let exp = dice.either(&[-10, 5, 40, 200, 200, 2000], &[-20_000, 9000, 9000, 9_000_000]);
        Token {
            key_file: dice.mostly(KEY_FILES[0]).unwrap_or(KEY_FILES[1]),
            subject: dice.mostly(self.subject),
            session: dice.one_in(2).then(|| self.session.clone()),
            version: dice.pick(&[None, None, usual.version, Some(0), Some(1), Some(2)]),
            iat: dice.mostly(now + iat),
            exp: dice.mostly(now + exp),
            is_logout: dice.one_in(7),
            ..usual
        }
    }

    pub(super) fn sign(&mut self, token: Token) -> Rc<Token> {
        self.tokens.insert(0, token.signed(self.world));
        self.tokens.truncate(8);
        self.tokens[0].clone()
    }

    /// Within a scene, the one that was signed last.
    pub(super) fn recent_token(&mut self) -> Rc<Token> {
        if self.scene.is_empty() { self.dice.pick(&self.tokens) } else { self.tokens[0].clone() }
    }

    pub(super) fn any_id(&mut self) -> String {
        let number = if self.world.is_orderly { self.steps } else { self.dice.random.usize(..8) };
        format!("{}t{number}", self.world.braced(TAG_OF_IDS))
    }

    fn claims(&mut self) -> Value {
        let groups = [
            json!([{}, {"tenant": "acme"}, {"tenant": "zeta"}, {"tenant": ["zeta", "acme"]}]),
            json!([{}, {"scope": "read write"}, {"scp": ["read"]}, {"scope": "reader", "scp": "write"}]),
            json!([
                {},
                {"realm_access": {"roles": ["staff", "admin"]}},
                {"realm_access": {"roles": "guest"}},
                {"realm_access": {"roles": ["staff"]}, "realm_access.roles": ["guest"]},
            ]),
            json!([{}, {}, {"cnf": {"jkt": HOLDER.thumbprint()}}]),
        ];
        let choices = groups.iter().map(|group| self.dice.pick(group.as_array().unwrap()));
        choices.fold(json!({}), merged)
    }
}
