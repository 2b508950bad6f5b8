//! What each realm's verified tokens have shown to this node: which claims they have, and how far
//! their issuer's clock is ahead.

use std::cell::{Ref, RefCell};
use std::collections::BTreeMap;

use crate::base::time::{MINUTE, Millis, SECOND, seconds};
use crate::revocation::NoEffect;
use crate::token::{ClaimNames, Claims, Realm};

/// A lead counts for the span in which it was seen, and for the next.
const SPAN: Millis = 10 * MINUTE;

/// By realm, in whole seconds so that they seldom change. A realm without a lead is left out.
pub type Leads = BTreeMap<String, Millis>;

#[derive(Default)]
pub(super) struct Habits {
    by_realm: RefCell<BTreeMap<String, RealmHabits>>,
    /// A loss stands in for endings, and so has to reach as far ahead as the last ones did.
    of_last_endings: RefCell<Leads>,
}

#[derive(Default)]
struct RealmHabits {
    shown: Shown,
    names: ClaimNames,
    /// The last even span and the last odd one with a lead: its number, and the most that was seen.
    leads: [(i64, Millis); 2],
}

#[derive(Clone, Copy, Default)]
struct Shown {
    any: bool,
    plain_subject: bool,
    /// A list or an object, which a write reaches by its JSON text alone.
    json_subject: bool,
    session: bool,
    id: bool,
}

/// How a write finds its tokens.
#[derive(Clone, Copy)]
pub(super) enum Way<'a> {
    Subject(&'a str),
    Session,
    Id(&'a str),
}

impl Habits {
    pub fn saw_token(&self, realm: &Realm, claims: &Claims, now: Millis) {
        self.with(&realm.name, |RealmHabits { shown, names, .. }| {
            let is_json = claims.subject.as_deref().map(looks_like_json);
            shown.any = true;
            shown.plain_subject |= is_json == Some(false);
            shown.json_subject |= is_json == Some(true);
            shown.session |= claims.session.is_some();
            shown.id |= claims.has_own_id;
            names.note(claims);
        });
        self.saw_clock(realm, claims, now);
    }

    /// A token that is further ahead is not yet valid, and is seen again once it is.
    pub fn saw_clock(&self, realm: &Realm, claims: &Claims, now: Millis) {
        let lead = claims.times.iat.map_or(0, |iat| iat - now);
        if (1..=realm.settings.clock_tolerance()).contains(&lead) {
            self.with(&realm.name, |habits| {
                let span = now.div_euclid(SPAN);
                let known = &mut habits.leads[span.rem_euclid(2) as usize];
                *known = (span, if known.0 == span { known.1.max(lead) } else { lead });
            });
        }
    }

    /// For when its settings may name other claims.
    pub fn forget_identities(&self, realm: &str) {
        let mut all = self.by_realm.borrow_mut();
        all.get_mut(realm).into_iter().for_each(|it| it.shown = Shown::default());
    }

    pub fn take(&self) -> impl Send + use<> {
        (self.by_realm.take(), self.of_last_endings.take())
    }

    pub fn lead_for_ending(&self, realm: &Realm, now: Millis) -> Millis {
        let (lead, mut last) = (self.lead(realm, now), self.of_last_endings.borrow_mut());
        match seconds(lead) * SECOND {
            0 => last.remove(&realm.name),
            whole => last.insert(realm.name.clone(), whole),
        };
        lead
    }

    pub fn leads_of_last_endings(&self) -> Ref<'_, Leads> {
        self.of_last_endings.borrow()
    }

    pub fn lead(&self, realm: &Realm, now: Millis) -> Millis {
        let all = self.by_realm.borrow();
        let leads = all.get(&realm.name).into_iter().flat_map(|habits| habits.leads);
        let recent = leads.filter(|(span, _)| *span >= now.div_euclid(SPAN) - 1);
        recent.map(|(_, lead)| lead).max().unwrap_or(0).min(realm.settings.clock_tolerance())
    }

    /// `None` before the realm's first token.
    pub fn has_claim(&self, realm: &Realm, name: &str) -> Option<bool> {
        self.by_realm.borrow().get(&realm.name)?.names.contain(name)
    }

    /// Whether one of a write's ways can lead to a token.
    pub fn check_ways(&self, realm: &Realm, ways: &[Way]) -> Result<(), NoEffect> {
        let shown =
            self.by_realm.borrow().get(&realm.name).map(|habits| habits.shown).unwrap_or_default();
        let leads_to_tokens = |way: &Way| match *way {
            Way::Subject(name) => {
                shown.plain_subject || (shown.json_subject && looks_like_json(name))
            }
            Way::Session => shown.session,
            Way::Id(id) => shown.id || id.starts_with("sha256:"),
        };
        let (setting, claim) = match ways.first() {
            Some(_) if !shown.any || ways.iter().any(leads_to_tokens) => return Ok(()),
            None => return Ok(()),
            Some(Way::Subject(_)) => ("subject-claim", &realm.settings.subject_claim),
            Some(Way::Session) => ("session-claim", &realm.settings.session_claim),
            Some(Way::Id(_)) => ("id-claim", &realm.settings.id_claim),
        };
        Err(NoEffect::Identity { realm: realm.name.clone(), setting, claim: claim.0.clone() })
    }

    fn with(&self, realm: &str, work: impl FnOnce(&mut RealmHabits)) {
        let mut all = self.by_realm.borrow_mut();
        match all.get_mut(realm) {
            Some(habits) => work(habits),
            None => work(all.entry(realm.into()).or_default()),
        }
    }
}

fn looks_like_json(subject: &str) -> bool {
    let is_object = |inside: &str| inside.trim_start().starts_with(['"', '}']);
    subject.starts_with('[') || subject.strip_prefix('{').is_some_and(is_object)
}
