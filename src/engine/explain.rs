//! Why a token gets its verdict. This goes past the cache and the memo, and changes nothing.

use super::admission::{TokenArgument, mention_fetch};
use super::server::Server;
use super::state::Engine;
use super::{lookup, prove};
use crate::base::time::seconds;
use crate::revocation::verdict::{self, Judged, Walker};
use crate::revocation::{Error, Kind, Kinds, Scope};
use crate::token::{Claims, Demand, Jws, Presented, Request, TRUST_RULES, Use};

/// Each part is there only if the token got far enough to have it.
#[derive(Debug, Default)]
pub struct Explanation {
    pub realm: Option<String>,
    pub header: Option<String>,
    pub claims: Option<String>,
    /// The key that verified the signature. Without it, header and claims are anybody's.
    pub key: Option<String>,
    pub kid: Option<String>,
    pub thumbprint: Option<String>,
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

    /// A rule that yields what the later ones work on.
    fn step<T>(&mut self, name: &'static str, result: Result<T, Error>) -> Result<T, Error> {
        self.rules.push((name, result.as_ref().map(drop).map_err(Clone::clone)));
        result
    }
}

impl Walker for Explanation {
    fn rule(
        &mut self,
        name: &'static str,
        result: Result<(), impl Into<Error>>,
    ) -> Result<(), Error> {
        self.rules.push((name, result.map_err(Into::into)));
        Ok(())
    }
}

pub fn explain(
    engine: &Engine,
    server: &impl Server,
    argument: TokenArgument,
    demands: &[Demand],
    request: Option<Request>,
) -> Result<Explanation, Error> {
    let mut explanation = Explanation::default();
    match walk(&mut explanation, engine, server, argument, demands, request) {
        // These say nothing of the token, and a client acts on them as errors.
        Err(
            error @ (Error::UnknownRealm { .. } | Error::WrongSlot { .. } | Error::SlotIsMoving),
        ) => Err(error),
        _ => Ok(explanation),
    }
}

/// Stops at a failure that leaves the later rules nothing to work on.
fn walk(
    out: &mut Explanation,
    engine: &Engine,
    server: &impl Server,
    argument: TokenArgument,
    demands: &[Demand],
    request: Option<Request>,
) -> Result<(), Error> {
    let presented = engine.admission.read(argument);
    let parsed = presented.and_then(|presented| Ok((presented, Jws::parse(presented.token)?)));
    let (Presented { tag, token: bytes }, jws) = out.step("form", parsed)?;
    out.header = Some(jws.header().into());
    out.claims = jws.unverified_payload().ok().map(|payload| payload.text().into());

    let realm = out.step("realm", engine.admission.choose_realm(argument.realm, &jws))?;
    out.realm = Some(realm.name.clone());
    let key = realm.signing_key(&jws).map_err(|why| mention_fetch(server, &realm, &jws, why));
    let key = out.step("signature", key)?;
    (out.key, out.kid) = (Some(key.to_string()), key.label.kid.clone());
    out.thumbprint = key.label.thumbprint.clone();

    let settings = &realm.settings;
    let claims =
        out.step("claims", Claims::read(&jws, key.label.clone(), settings).map_err(Into::into))?;
    TRUST_RULES.iter().try_for_each(|(name, rule)| out.rule(name, rule(&claims, settings)))?;
    out.honoured_until = claims.times.honoured_until(settings).map(seconds);

    let token = Judged { claims: &claims, settings, now: server.now() };
    verdict::walk_own(out, token, Use::Access, demands)?;
    let slot = engine.naming.slot_of_token(&claims);
    let scope = Scope { naming: &engine.naming, realm: &realm.name, slot: slot.as_ref() };
    let stored = out.step("keyspace", lookup::read_all(engine, server, scope, &claims, tag));
    // Cutoffs and lists of sessions are shown only to those who use them.
    let found = stored.as_ref().map_or(Kinds::default(), |stored| stored.found);
    let is_shown = |kind: Kind| kind.is_entry() || kind == Kind::Subject || found.contains(kind);
    let shown = scope.keys_of(&claims).filter(|&(kind, _)| is_shown(kind));
    out.key_names = shown.map(|(kind, id)| (kind.label(), scope.name(kind, id))).collect();
    let stored = stored?;
    out.honoured_until = verdict::honoured_until(token, &stored).map(seconds);
    verdict::walk_revocations(out, token, &stored)?;
    if let Some(request) = request {
        out.rule("proof", prove::check_proof(server, scope, (bytes, token), request).map(drop))?;
    }
    verdict::walk_rights(out, token, demands)
}
