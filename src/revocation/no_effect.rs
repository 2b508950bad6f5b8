//! A write that can end nothing, going by the tokens that a node has seen, and how that is worded.

use std::fmt;

use crate::base::text::quoted;

#[derive(Clone, Debug, PartialEq)]
pub enum NoEffect {
    /// It was applied all the same.
    Identity {
        realm: String,
        setting: &'static str,
        claim: String,
    },
    Claim(String),
    Key(String),
}

impl fmt::Display for NoEffect {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Identity { realm, setting, claim } => write!(
                f,
                "this is written, but ends nothing: no token of realm {realm} has had one value in \
                 the claim {}, so check {setting}",
                quoted(claim)
            ),
            Self::Claim(name) => write!(
                f,
                "nothing is written, since no recent token has the claim {}: check its name, or \
                 add FORCE",
                quoted(name)
            ),
            Self::Key(name) => write!(
                f,
                "nothing is written, since no key has the kid or thumbprint {}: JWT.EXPLAIN shows \
                 a token's, or add FORCE",
                quoted(name)
            ),
        }
    }
}
