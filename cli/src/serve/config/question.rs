//! What the module is asked about a token: the options of `JWT.CHECK` and `JWT.PROVE`.

use crate::demands::Demands;
use crate::serve::claims::{self, Object};

/// Which tokens with `cnf` pass, since somebody behind the service checks the binding.
#[derive(Clone, Copy, PartialEq)]
pub enum Binding {
    None,
    /// Not a DPoP-bound one, which RFC 9449 section 7.2 forbids as Bearer.
    ToTls,
    Any,
}

pub struct Question {
    pub realm: String,
    /// The options for each audience that will do. There is always one.
    choices: Vec<(Option<String>, Vec<String>)>,
}

impl Question {
    pub(super) fn new(
        realm: &str,
        audiences: &[String],
        binding: Binding,
        demands: impl Fn() -> anyhow::Result<Demands>,
    ) -> anyhow::Result<Self> {
        let choice = |audience: Option<&String>| {
            let mut demands = demands()?;
            demands.claims.extend(audience.map(|audience| ("aud".into(), audience.clone())));
            demands.absent_claims.extend((binding == Binding::ToTls).then(|| "/cnf/jkt".into()));
            demands.is_bound = binding != Binding::None;
            let mut options = demands.options(realm)?;
            // The cause tells whether an unknown key is worth a wait.
            options.push("WITHCAUSE".into());
            anyhow::Ok((audience.cloned(), options))
        };
        let choices = match audiences {
            [] => vec![choice(None)?],
            _ => audiences.iter().map(Some).map(choice).collect::<Result<_, _>>()?,
        };
        Ok(Self { realm: realm.into(), choices })
    }

    /// `ANYOF` would call a token for another audience `forbidden`. So the unverified token picks
    /// the audience that `CLAIM` then demands of it.
    pub fn options_for(&self, token: &str) -> &[String] {
        let picked = || {
            let payload = claims::unverified_payload(token)?;
            let claimed = claims::each(Object::parse(&payload).ok()?.member("aud")?);
            claimed.into_iter().map(claims::text).find_map(|claimed| {
                self.choices.iter().find(|(audience, _)| audience.as_deref() == Some(&claimed))
            })
        };
        &(self.choices.len() > 1).then(picked).flatten().unwrap_or(&self.choices[0]).1
    }
}
