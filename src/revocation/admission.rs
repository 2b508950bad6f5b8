//! From a command's argument to a verified token, through the cache where possible.

use std::hint::black_box;
use std::sync::Arc;
use std::task::Poll;

use super::engine::check_reach;
use super::event::About;
use super::names::Names;
use super::tracker::Probe;
use super::{Counter, Engine, Error, Store};
use crate::token::{Cached, Jws, Presented, Realm, RealmChoice, Unverified, Verified, prefetch};

#[derive(Clone, Copy, Debug)]
pub struct TokenArgument<'a> {
    pub bytes: &'a [u8],
    pub realm: RealmChoice<'a>,
}

pub type Verification = Result<Verified, Unverified>;

/// All that can be known of a token without the clock and the keyspace. The cache holds these.
pub(super) struct Prepared {
    pub claims: Verified,
    pub realm: Arc<Realm>,
    pub names: Names,
    pub probe: Probe,
}

impl Cached for Arc<Prepared> {
    fn bytes(&self) -> usize {
        size_of::<Prepared>() + self.claims.heap_bytes() + self.names.heap_bytes()
    }

    fn prefetch(&self) {
        let Prepared { claims, realm, names, probe: _ } = &**self;
        black_box((Arc::strong_count(self), Arc::as_ptr(realm), names.home.is_some()));
        black_box((claims.times, claims.has_own_id, claims.subject.is_some(), claims.version));
        prefetch(claims.payload().as_bytes());
    }
}

/// A token whose signature, issuer and audience hold. Nothing else reaches the keyspace.
pub struct Admitted<'a> {
    pub(super) token: Arc<Prepared>,
    tag: Option<&'a [u8]>,
}

impl Admitted<'_> {
    pub fn payload(&self) -> &str {
        self.token.claims.payload()
    }

    pub(super) fn about(&self) -> About<'_> {
        About::token(&self.token.realm.name, &self.token.claims)
    }

    pub(super) fn check_reach(&self, store: &impl Store) -> Result<(), Error> {
        let Some(home) = &self.token.names.home else { return Ok(()) };
        home.check_route(self.tag)?;
        check_reach(store, Some(home))
    }
}

impl Engine {
    pub fn admit<'a>(&self, argument: TokenArgument<'a>) -> Result<Admitted<'a>, Error> {
        match self.admit_with(argument, |realm, jws, _| Poll::Ready(realm.verify(jws)))? {
            Poll::Ready(admitted) => Ok(admitted),
            Poll::Pending => unreachable!("the verification was inline"),
        }
    }

    /// On a cache miss `verify` gets the realm, the parsed token and its bytes. It may hand them
    /// to another thread and answer `Pending`; the caller then asks again once it has the result.
    pub fn admit_with<'a>(
        &self,
        argument: TokenArgument<'a>,
        verify: impl FnOnce(&Arc<Realm>, &Jws, &[u8]) -> Poll<Verification>,
    ) -> Result<Poll<Admitted<'a>>, Error> {
        let Presented { tag, token: bytes } = self.unwrap(argument)?;
        if let Some(token) = self.cached(bytes, argument.realm) {
            self.stats.count(Counter::CacheHits);
            return Ok(Poll::Ready(Admitted { token, tag }));
        }
        let jws = Jws::parse(bytes)?;
        let realm = self.choose_realm(argument.realm, &jws)?;
        let Poll::Ready(verification) = verify(&realm, &jws, bytes) else {
            return Ok(Poll::Pending);
        };
        self.stats.count(Counter::CacheMisses);
        let token = self.prepare(realm, &jws, verification)?;
        self.cache.borrow_mut().insert(bytes, token.clone());
        Ok(Poll::Ready(Admitted { token, tag }))
    }

    /// A logout token has an audience of its own, so it stays out of the cache.
    pub(super) fn admit_logout<'a>(
        &self,
        argument: TokenArgument<'a>,
    ) -> Result<Admitted<'a>, Error> {
        let Presented { tag, token: bytes } = self.unwrap(argument)?;
        let jws = Jws::parse(bytes)?;
        let realm = self.choose_realm(argument.realm, &jws)?;
        if realm.settings.logout_audience.is_empty() {
            let name = &realm.name;
            return Err(Error::Misuse(format!(
                "set logout-audience of realm {name} to the application's client id"
            )));
        }
        let verification = realm.verify_logout(&jws);
        Ok(Admitted { token: self.prepare(realm, &jws, verification)?, tag })
    }

    /// An unknown realm is an error whatever the token.
    pub(super) fn unwrap<'a>(&self, argument: TokenArgument<'a>) -> Result<Presented<'a>, Error> {
        if let RealmChoice::Named(name) = argument.realm {
            self.realm(name)?;
        }
        Ok(Presented::unwrap(argument.bytes, self.settings().max_token_size.0)?)
    }

    pub(super) fn choose_realm(&self, choice: RealmChoice, jws: &Jws) -> Result<Arc<Realm>, Error> {
        match choice {
            RealmChoice::Default => Ok(self.realms().default_realm().clone()),
            RealmChoice::Named(name) => self.realm(name),
            RealmChoice::ByIssuer => Ok(self.realms().by_issuer(jws)?.clone()),
        }
    }

    fn cached(&self, bytes: &[u8], choice: RealmChoice) -> Option<Arc<Prepared>> {
        let cache = self.cache.borrow();
        let token = cache.get(bytes)?;
        let same_realm = match choice {
            RealmChoice::Default => Arc::ptr_eq(&token.realm, self.realms().default_realm()),
            RealmChoice::Named(name) => token.realm.name == name,
            // Its `iss` was checked against this list, which no other realm shares.
            RealmChoice::ByIssuer => !token.realm.settings.issuer.is_empty(),
        };
        same_realm.then(|| token.clone())
    }

    fn prepare(
        &self,
        realm: Arc<Realm>,
        jws: &Jws,
        verification: Verification,
    ) -> Result<Arc<Prepared>, Error> {
        let claims = verification.inspect_err(|_| {
            if realm.should_refetch_for(jws) {
                self.key_requests.borrow_mut().insert(realm.name.clone());
            }
        })?;
        let names = self.naming.of_token(&realm.name, &claims);
        Ok(Arc::new(Prepared { probe: self.tracker.probe(&names), claims, realm, names }))
    }
}
