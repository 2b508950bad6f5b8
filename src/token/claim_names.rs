//! Which claims a realm's tokens have lately had.

use std::collections::VecDeque;

use super::claims::Claims;
use super::payload::{Finder, MAX_STEPS};
use crate::base::json::{Json, Object};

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

    /// `None` before the first token. Payloads of one outline can differ in an array's length, so
    /// a pointer counts as there if it leads into one.
    pub fn contain(&self, name: &str) -> Option<bool> {
        let parents = name.match_indices('/').skip(1).map(|(end, _)| &name[..end]).take(MAX_STEPS);
        let has_it = |(_, payload): &(u64, Object)| {
            let finder = Finder::new(payload, 1);
            let is_array = |path| finder.find(path).is_ok_and(|it| it.is_some_and(Json::is_array));
            finder.find(name) != Ok(None)
                || (name.starts_with('/') && parents.clone().any(is_array))
        };
        (!self.0.is_empty()).then(|| self.0.iter().any(has_it))
    }
}
