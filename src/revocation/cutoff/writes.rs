//! `JWT.REVOKEALL`, and the change to a hash of cutoffs that blocks share with it.

use super::{ANY_CLAIM, CLAIM_NAMES, Cutoff, HAS_KEYS, LAST_BLOCK, Summary, Target};
use crate::base::time::{Millis, seconds};
use crate::revocation::{Action, Draft, Error, Event, Keyspace, Kind, Write};

/// Each is looked for in every token.
const MAX_CLAIM_NAMES: usize = 16;

/// `kind` says whose cutoffs change. `before` and the reply, the cutoff in force, are Unix seconds.
pub fn revoke_all(
    draft: &mut Draft<impl Keyspace>,
    kind: Kind,
    target: &Target,
    before: Option<i64>,
    clock_tolerance: Millis,
) -> Result<i64, Error> {
    let latest = seconds(draft.now + clock_tolerance);
    if let Some(before) = before.filter(|&before| before > latest) {
        return Err(Error::CutoffInTheFuture { before, latest });
    }
    let edit = Edit::begin(draft, kind, target)?;
    let cutoff = edit.with(Cutoff::at(draft, before));
    if edit.old != Some(cutoff) {
        edit.finish(draft, cutoff)?;
        let event = target.event(Action::RevokeAll);
        draft.announce(Event { cutoff: Some(cutoff.last_second()), ..event });
    }
    Ok(cutoff.before)
}

/// Whether something was written on this claim's name or on this key before.
pub fn is_known(draft: &Draft<impl Keyspace>, kind: Kind, target: &Target) -> Result<bool, Error> {
    let Edit { summary, old, .. } = Edit::begin(draft, kind, target)?;
    Ok(match target {
        Target::Claim { name, .. } => summary.claim_names.iter().any(|known| known == name),
        _ => old.is_some(),
    })
}

/// A change to one cutoff, which keeps the hash's summary in step.
pub(super) struct Edit<'a> {
    name: String,
    summary: Summary,
    target: &'a Target<'a>,
    pub old: Option<Cutoff>,
    now: Millis,
}

impl<'a> Edit<'a> {
    pub fn begin(
        draft: &Draft<impl Keyspace>,
        kind: Kind,
        target: &'a Target<'a>,
    ) -> Result<Self, Error> {
        let name = draft.name(kind, "");
        let summary = Summary::read(draft.keyspace, &name)?.unwrap_or_default();
        let old = match target {
            Target::All => summary.on_all,
            _ => {
                let old = draft.keyspace.field(&name, &target.field())?;
                old.map(|old| Cutoff::read(&name, "cutoff", old.as_ref())).transpose()?
            }
        };
        Ok(Self { name, summary, target, old, now: draft.now })
    }

    /// The stored cutoff and this one together.
    pub fn with(&self, asked: Cutoff) -> Cutoff {
        self.old.map_or(asked, |old| old.and(asked, self.now))
    }

    pub fn finish(self, draft: &mut Draft<impl Keyspace>, cutoff: Cutoff) -> Result<(), Error> {
        let Self { name, mut summary, target, now, .. } = self;
        let mut fields = vec![(target.field(), cutoff.render())];
        if *target != Target::All {
            let plain = Cutoff { blocked_until: None, ..cutoff };
            let is_covered =
                |any: &Cutoff| any.last_second() >= plain.last_second() && any.turn >= plain.turn;
            let on_any = summary
                .on_any_claim
                .filter(is_covered)
                .unwrap_or_else(|| summary.on_any_claim.map_or(plain, |old| old.and(plain, now)));
            fields.push((ANY_CLAIM.into(), on_any.render()));
        }
        if cutoff.blocked_until.is_some() {
            fields.push((LAST_BLOCK.into(), target.field()));
        }
        match target {
            Target::Claim { name, .. }
                if !summary.claim_names.iter().any(|known| known == name) =>
            {
                if summary.claim_names.len() >= MAX_CLAIM_NAMES {
                    return Err(Error::TooManyCutoffClaims { names: summary.claim_names });
                }
                summary.claim_names.push(name.to_string());
                let names = serde_json::Value::from(summary.claim_names);
                fields.push((CLAIM_NAMES.into(), names.to_string()));
            }
            Target::Key(_) => fields.push((HAS_KEYS.into(), "1".into())),
            _ => {}
        }
        draft.write(Write::SetFields { name: name.clone(), fields });
        if summary.ends.is_some() {
            draft.write(Write::Persist { name });
        }
        Ok(())
    }
}
