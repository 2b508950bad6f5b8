//! Which claims a realm's tokens have lately had.

use std::collections::VecDeque;

use super::claims::Claims;
use super::payload::Finder;
use crate::base::json::{OUTLINED_LEVELS, Object};

const MAX_SAMPLES: usize = 64;

/// One payload for each set of names, the latest first.
#[derive(Default)]
pub struct ClaimNames(VecDeque<(u64, Object)>);

impl ClaimNames {
    pub fn note(&mut self, claims: &Claims) {
        let outline = claims.payload.outline();
        match self.0.iter().position(|(known, _)| *known == outline) {
            Some(0) => {}
            position => {
                let known = position.and_then(|position| self.0.remove(position));
                self.0.push_front(known.unwrap_or_else(|| (outline, claims.payload.clone())));
                self.0.truncate(MAX_SAMPLES);
            }
        }
    }

    /// `None` before the first token. Payloads of one outline can differ inside an array, or deep
    /// down. So a path counts as there if it leads that far.
    pub fn contain(&self, name: &str) -> Option<bool> {
        let is_pointer = name.starts_with('/');
        let ends = name.match_indices(if is_pointer { '/' } else { '.' });
        let parents = ends.map(|(end, _)| &name[..end]).filter(|parent| !parent.is_empty());
        let has_it = |(_, payload): &(u64, Object)| {
            let finder = Finder::new(payload, 1);
            let hides_rest = |(depth, parent)| {
                let value = finder.find(parent).ok().flatten();
                value.is_some_and(|it| depth == OUTLINED_LEVELS || (is_pointer && it.is_array()))
            };
            let mut parents = (0..=OUTLINED_LEVELS).zip(parents.clone());
            finder.find(name) != Ok(None) || parents.any(hides_rest)
        };
        (!self.0.is_empty()).then(|| self.0.iter().any(has_it))
    }
}
