//! Why a token gets its verdict. This goes past the cache and the filter, and changes nothing.

use super::check::standing;
use super::decision::{Case, RULES};
use super::engine::check_reach;
use super::tracker::Suspects;
use super::{Engine, Error, Store, TokenArgument};
use crate::base::time::seconds;
use crate::token::{Claims, Demand, Jws, Realm};

/// Each part is there only if the token got far enough to have it.
#[derive(Debug, Default)]
pub struct Explanation {
    pub realm: Option<String>,
    pub header: Option<String>,
    pub claims: Option<String>,
    /// The key that verified the signature. Without it, header and claims are anybody's.
    pub key: Option<String>,
    /// In the order in which they are decided. The first failure is the verdict.
    pub rules: Vec<(&'static str, Result<(), Error>)>,
    pub key_names: Vec<(&'static str, String)>,
    /// Unix seconds.
    pub honoured_until: Option<i64>,
}

impl Explanation {
    pub fn failure(&self) -> Option<&Error> {
        self.rules.iter().find_map(|(_, result)| result.as_ref().err())
    }

    fn note<T>(&mut self, rule: &'static str, result: Result<T, impl Into<Error>>) -> Option<T> {
        let (value, result) = match result {
            Ok(value) => (Some(value), Ok(())),
            Err(error) => (None, Err(error.into())),
        };
        self.rules.push((rule, result));
        value
    }
}

impl Engine {
    pub fn explain(
        &self,
        store: &impl Store,
        argument: TokenArgument,
        demands: &[Demand],
    ) -> Result<Explanation, Error> {
        let mut explanation = Explanation::default();
        self.explain_into(&mut explanation, store, argument, demands);
        // These say nothing of the token, and a client acts on them as errors.
        let errors = explanation.rules.iter().filter_map(|(_, result)| result.as_ref().err());
        match errors
            .into_iter()
            .find(|error| matches!(error, Error::Misuse(_) | Error::Slot(_) | Error::TryAgain))
        {
            Some(error) => Err(error.clone()),
            None => Ok(explanation),
        }
    }

    /// Stops at a failure that leaves the later rules nothing to work on.
    fn explain_into(
        &self,
        out: &mut Explanation,
        store: &impl Store,
        argument: TokenArgument,
        demands: &[Demand],
    ) -> Option<()> {
        let parsed = self
            .unwrap(argument)
            .and_then(|presented| Ok((presented.tag, Jws::parse(presented.token)?)));
        let (tag, jws) = out.note("form", parsed)?;
        out.header = Some(jws.header().into());
        out.claims = jws.unverified_payload().ok().map(|payload| payload.text().into());

        let realm = out.note("realm", self.choose_realm(argument.realm, &jws))?;
        let Realm { name, settings, .. } = &*realm;
        out.realm = Some(name.clone());
        out.key = Some(out.note("signature", realm.signing_key(&jws))?.to_string());

        let (claims, now) = (out.note("claims", Claims::read(&jws, settings))?, store.now());
        out.note("issuer", claims.check_issuer(settings));
        out.note("audience", claims.check_audience("audience", &settings.audience));
        out.note("kind", claims.check_kind(demands));
        out.note("start", claims.times.check_start(settings, now));
        out.note("expiry", claims.times.check_expiry(settings, now));
        out.note("lifetime", claims.times.check_lifetime(settings, now));
        out.honoured_until = claims.times.honoured_until(settings).map(seconds);

        let names = self.naming.of_token(name, &claims);
        let listed = [
            ("token", Some(&names.entry)),
            ("session", names.session.as_ref()),
            ("subject", names.subject.as_ref()),
        ];
        out.key_names =
            listed.into_iter().filter_map(|(kind, name)| Some((kind, name?.clone()))).collect();

        let found = (|| {
            names.home.as_ref().map_or(Ok(()), |home| home.check_route(tag))?;
            check_reach(store, names.home.as_ref())?;
            self.check_nothing_is_evicted(store)?;
            standing(store, &names, Suspects::ALL, |_| {})
        })();
        let case = Case { claims: &claims, settings, standing: out.note("keyspace", found)?, now };
        for (name, rule) in RULES {
            out.note(name, rule(&case));
        }
        Some(())
    }
}
