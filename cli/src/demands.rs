//! What a caller demands of a token, as the options that `JWT.CHECK` and `JWT.EXPLAIN` share.

use anyhow::ensure;

pub const DEFAULT_REALM: &str = "default";

/// These are the module's limits. They are applied here too, so that `serve` refuses a policy past
/// them at its start.
const MAX_DEMANDS: usize = 64;
const MAX_ANY_OF_VALUES: usize = 256;

/// A token has to meet all of them. Wherever a claim is named, a path may stand.
#[derive(Default)]
pub struct Demands {
    pub scopes: Vec<String>,
    /// Each claim with the value that it must have or contain.
    pub claims: Vec<(String, String)>,
    /// Each claim with the values of which it must have or contain one.
    pub any_of: Vec<(String, Vec<String>)>,
    pub typ: Option<String>,
    pub absent_claims: Vec<String>,
    /// Whether somebody checks the proof for a token with `cnf`.
    pub is_bound: bool,
}

impl Demands {
    /// The options that hold a token of this realm to the demands.
    pub fn options(&self, realm: &str) -> anyhow::Result<Vec<String>> {
        let mut demands: Vec<Vec<String>> = Vec::new();
        let mut add =
            |words: &[&str]| demands.push(words.iter().map(|&word| word.into()).collect());
        self.scopes.iter().for_each(|scope| add(&["SCOPE", scope]));
        self.claims.iter().for_each(|(claim, value)| add(&["CLAIM", claim, value]));
        for (claim, values) in &self.any_of {
            let is_within_limit = (1..=MAX_ANY_OF_VALUES).contains(&values.len());
            ensure!(is_within_limit, "any-of {claim:?} takes 1 to {MAX_ANY_OF_VALUES} values");
            let count = values.len().to_string();
            let mut words = vec!["ANYOF", claim, &count];
            words.extend(values.iter().map(String::as_str));
            add(&words);
        }
        self.typ.iter().for_each(|typ| add(&["TYP", typ]));
        self.absent_claims.iter().for_each(|claim| add(&["NOCLAIM", claim]));
        ensure!(demands.len() <= MAX_DEMANDS, "there are more than {MAX_DEMANDS} demands");

        let mut options = demands.concat();
        options.extend(self.is_bound.then(|| "BOUND".into()));
        if realm != DEFAULT_REALM {
            options.extend(["REALM".into(), realm.into()]);
        }
        Ok(options)
    }
}
