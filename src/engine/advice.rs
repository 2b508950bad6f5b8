//! Warnings of tokens that a revocation would treat otherwise than its sender means. Each is logged
//! once for a realm.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::server::Node;
use crate::base::text::quoted;
use crate::base::time::Millis;
use crate::revocation::ReuseEffect;
use crate::token::{Claims, LongLived, Realm};

/// By realm, a bit for each [`Warning`] that was given.
#[derive(Default)]
pub(super) struct Advice(RefCell<BTreeMap<String, u8>>);

#[derive(Clone, Copy)]
enum Warning {
    NoSubject,
    NoIat,
    LongLived,
    ReuseEndedNothing,
}

impl Advice {
    pub fn accepted(&self, node: &impl Node, realm: &Realm, claims: &Claims, now: Millis) {
        let settings = &realm.settings;
        if claims.subject.is_none() {
            self.warn(node, realm, Warning::NoSubject, || {
                let claim = quoted(&settings.subject_claim.0);
                format!(
                    "accepted a token without the claim {claim}, which no bump or ban can reach: \
                     check subject-claim"
                )
            });
        }
        if claims.times.exp_passes_cap(settings, now) {
            self.warn(node, realm, Warning::LongLived, || {
                let consequence = match settings.long_lived {
                    LongLived::Limit => "will be too-long-lived from then on",
                    LongLived::Allow => "would outlast its revocation, under long-lived allow",
                };
                format!(
                    "accepted a token whose exp is beyond max-ttl ({} s) and which {consequence}: \
                     raise max-ttl",
                    settings.max_ttl.0
                )
            });
        }
    }

    pub fn saw_no_iat(&self, node: &impl Node, realm: &Realm) {
        self.warn(node, realm, Warning::NoIat, || {
            "has a token without iat. After a cutoff, a block, a loss or a bump, such tokens are \
             refused for good, new logins too: have the issuer add iat"
                .into()
        });
    }

    pub fn reused(&self, node: &impl Node, realm: &Realm, effect: ReuseEffect) {
        if effect == ReuseEffect::NoSubject {
            self.warn(node, realm, Warning::ReuseEndedNothing, || {
                format!("saw a token reused{effect}")
            });
        }
    }

    fn warn(
        &self,
        node: &impl Node,
        realm: &Realm,
        warning: Warning,
        text: impl FnOnce() -> String,
    ) {
        let bit = 1 << warning as u8;
        if self.0.borrow().get(&realm.name).is_none_or(|given| given & bit == 0) {
            *self.0.borrow_mut().entry(realm.name.clone()).or_default() |= bit;
            node.warn(&format!("realm {} {}", realm.name, text()));
        }
    }
}
