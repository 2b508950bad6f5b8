//! `JWT.REVOKEALL`.

use super::{ALL_TOKENS, ANY_CLAIM, CLAIM_NAMES, Cutoff, Summary, claim_field};
use crate::base::time::{Millis, seconds};
use crate::revocation::{Action, Draft, Error, Event, Keyspace, Kind, Write};

/// Each is looked for in every token.
const MAX_CLAIM_NAMES: usize = 16;

#[derive(Clone, Copy, Debug, Default)]
pub struct Reach<'a> {
    /// The name and the value.
    pub claim: Option<(&'a str, &'a str)>,
    /// Unix seconds.
    pub before: Option<i64>,
}

/// `kind` says whose cutoffs change. Returns the cutoff in force, in Unix seconds.
pub fn revoke_all(
    draft: &mut Draft<impl Keyspace>,
    kind: Kind,
    reach: Reach,
    clock_tolerance: Millis,
) -> Result<i64, Error> {
    let (before, latest) =
        (reach.before.unwrap_or(seconds(draft.now)), seconds(draft.now + clock_tolerance));
    if before > latest {
        return Err(Error::CutoffInTheFuture { before, latest });
    }
    let (name, asked) = (draft.name(kind, ""), Cutoff { before, turn: Some(draft.turn) });
    let mut summary = Summary::read(draft.keyspace, &name)?.unwrap_or_default();
    let (field, old) = match reach.claim {
        None => (ALL_TOKENS.into(), summary.on_all),
        Some((claim, value)) => {
            let field = claim_field(claim, value);
            let old = draft.keyspace.field(&name, &field)?;
            (field, old.map(|old| Cutoff::read(&name, "cutoff", old.as_ref())).transpose()?)
        }
    };
    let cutoff = old.map_or(asked, |old| old.and(asked, draft.now));
    if old == Some(cutoff) {
        return Ok(cutoff.before);
    }

    let mut fields = vec![(field, cutoff.render())];
    if let Some((claim, _)) = reach.claim {
        let on_any_claim = summary.on_any_claim.map_or(cutoff, |old| old.and(cutoff, draft.now));
        fields.push((ANY_CLAIM.into(), on_any_claim.render()));
        if !summary.claim_names.iter().any(|known| known == claim) {
            if summary.claim_names.len() >= MAX_CLAIM_NAMES {
                return Err(Error::TooManyCutoffClaims { names: summary.claim_names });
            }
            summary.claim_names.push(claim.into());
            let names = serde_json::Value::from(summary.claim_names);
            fields.push((CLAIM_NAMES.into(), names.to_string()));
        }
    }
    draft.write(Write::SetFields { name: name.clone(), fields });
    if summary.ends.is_some() {
        draft.write(Write::Persist { name });
    }
    let (claim, value) = reach.claim.map(|(name, value)| (name.into(), value.into())).unzip();
    let event = Event::new(Action::RevokeAll);
    draft.announce(Event { cutoff: Some(cutoff.before), claim, value, ..event });
    Ok(cutoff.before)
}
