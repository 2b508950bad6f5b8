//! From a command's argument to a verified token, through the cache where possible.

use std::cell::{Cell, Ref, RefCell};
use std::hint::black_box;
use std::rc::Rc;
use std::sync::Arc;
use std::task::Poll;

use super::advice::Advice;
use super::habits::Habits;
use super::server::Node;
use super::settings::ServerSettings;
use super::stats::{Counter, Stats};
use crate::base::garbage::Garbage;
use crate::memo::Remembered;
use crate::revocation::{Error, Naming, Scope, Slot};
use crate::token::{
    Cache, Cached, Jws, LastHeader, NoKeys, Presented, Realm, RealmChoice, Realms, Rejection,
    Unverified, Verified, prefetch,
};

/// Shrinking the cache by more than this would stall the server, so it is replaced instead.
const MAX_BYTES_EVICTED_AT_ONCE: usize = 1 << 20;

#[derive(Clone, Copy, Debug)]
pub struct TokenArgument<'a> {
    pub bytes: &'a [u8],
    pub realm: RealmChoice<'a>,
    /// Whether its proof is seen to, so that `DPoP` may stand before it.
    pub is_bound: bool,
}

pub type Verification = Result<Verified, Unverified>;

/// What the cache holds of a verified token.
pub(super) struct Prepared {
    pub claims: Verified,
    pub realm: Arc<Realm>,
    pub slot: Option<Slot>,
    pub remembered: Remembered,
}

impl Prepared {
    pub fn scope<'a>(&'a self, naming: &'a Naming) -> Scope<'a> {
        Scope { naming, realm: &self.realm.name, slot: self.slot.as_ref() }
    }
}

impl Cached for Arc<Prepared> {
    fn bytes(&self) -> usize {
        let tag = self.slot.as_ref().map_or(0, |slot| slot.tag.capacity());
        size_of::<Prepared>() + self.claims.heap_bytes() + tag
    }

    fn prefetch(&self) {
        black_box((Arc::strong_count(self), Arc::as_ptr(&self.realm), self.slot.is_some()));
        prefetch(self.claims.payload().as_bytes());
    }
}

/// A token whose signature, issuer and audience hold. Nothing else reaches the keyspace.
pub struct Admitted<'a> {
    pub(super) token: Arc<Prepared>,
    /// The hash tag that routed the command.
    pub(super) tag: Option<&'a [u8]>,
    pub(super) bytes: &'a [u8],
}

impl Admitted<'_> {
    pub fn payload(&self) -> &str {
        self.token.claims.payload()
    }
}

pub struct Admission {
    realms: RefCell<Realms>,
    /// A token in here counts only while the realm that verified it is the current one.
    cache: RefCell<Cache<Arc<Prepared>>>,
    last_header: RefCell<LastHeader>,
    cache_size: Cell<usize>,
    max_token_size: Cell<usize>,
    /// Token bytes that have entered the cache since it was last limited.
    intake: Cell<usize>,
    naming: Rc<Naming>,
    stats: Rc<Stats>,
    advice: Rc<Advice>,
    habits: Rc<Habits>,
    garbage: Garbage,
}

impl Admission {
    pub(super) fn new(
        settings: &ServerSettings,
        realms: Realms,
        naming: Rc<Naming>,
        stats: Rc<Stats>,
        advice: Rc<Advice>,
        habits: Rc<Habits>,
        garbage: Garbage,
    ) -> Self {
        Self {
            realms: realms.into(),
            cache: Cache::new(settings.cache_size.0).into(),
            last_header: RefCell::default(),
            cache_size: settings.cache_size.0.into(),
            max_token_size: settings.max_token_size.0.into(),
            intake: Cell::new(0),
            naming,
            stats,
            advice,
            habits,
            garbage,
        }
    }

    pub(super) fn configure(&self, settings: &ServerSettings, realms: Realms) {
        let old = self.realms.replace(realms);
        for realm in self.realms().iter() {
            if old.named(&realm.name).is_none_or(|old| old.settings != realm.settings) {
                self.habits.forget_identities(&realm.name);
            }
        }
        self.max_token_size.set(settings.max_token_size.0);
        if self.cache_size.replace(settings.cache_size.0) != settings.cache_size.0 {
            self.replace_cache(settings.cache_size.0);
        }
        self.garbage.discard(old);
    }

    pub fn realms(&self) -> Ref<'_, Realms> {
        self.realms.borrow()
    }

    /// The other realms' cached tokens stay.
    pub fn replace_realm(&self, realm: Realm) {
        self.realms.borrow_mut().replace(realm);
    }

    /// Cached tokens go too, since only a token's first check shows anything.
    pub(super) fn forget_habits(&self) {
        self.garbage.discard(self.habits.take());
        self.replace_cache(self.cache_size.get());
    }

    pub fn cache_bytes(&self) -> usize {
        self.cache.borrow().bytes()
    }

    pub fn cache_intake(&self) -> usize {
        self.intake.get()
    }

    /// Holds the cache to `bytes` until the next call, if that is less than `cache-size`.
    pub fn limit_cache(&self, bytes: usize) {
        let (limit, held) = (bytes.min(self.cache_size.get()), self.cache_bytes());
        self.intake.set(0);
        if held > limit + MAX_BYTES_EVICTED_AT_ONCE || (held > 0 && limit == 0) {
            self.replace_cache(limit);
        } else {
            self.cache.borrow_mut().resize(limit);
        }
    }

    pub fn admit<'a>(
        &self,
        node: &impl Node,
        argument: TokenArgument<'a>,
    ) -> Result<Admitted<'a>, Error> {
        match self.admit_with(node, argument, |realm, jws, _| Poll::Ready(realm.verify(jws)))? {
            Poll::Ready(admitted) => Ok(admitted),
            Poll::Pending => unreachable!("the verification was inline"),
        }
    }

    /// On a cache miss `verify` gets the realm, the parsed token and its bytes. It may hand them
    /// to another thread and answer `Pending`; the caller then asks again once it has the result.
    pub fn admit_with<'a>(
        &self,
        node: &impl Node,
        argument: TokenArgument<'a>,
        verify: impl FnOnce(&Arc<Realm>, &Jws, &[u8]) -> Poll<Verification>,
    ) -> Result<Poll<Admitted<'a>>, Error> {
        let Presented { tag, token: bytes } = self.read(argument)?;
        if let Some(token) = self.cached(bytes, argument.realm) {
            self.stats.count(Counter::CacheHits);
            return Ok(Poll::Ready(Admitted { token, tag, bytes }));
        }
        let jws = Jws::parse_after(bytes, &mut self.last_header.borrow_mut())?;
        let realm = self.choose_realm(argument.realm, &jws)?;
        let Poll::Ready(verification) = verify(&realm, &jws, bytes) else {
            return Ok(Poll::Pending);
        };
        self.stats.count(Counter::CacheMisses);
        let token = self.prepare(node, realm, &jws, verification)?;
        self.habits.saw_token(&token.realm, &token.claims, node.now());
        if token.claims.times.iat.is_none() {
            self.stats.count(Counter::WithoutIat);
            self.advice.saw_no_iat(node, &token.realm);
        }
        self.cache.borrow_mut().insert(bytes, &token);
        self.intake.update(|intake| intake + bytes.len());
        Ok(Poll::Ready(Admitted { token, tag, bytes }))
    }

    /// A logout token has an audience of its own, so it stays out of the cache.
    pub fn admit_logout<'a>(
        &self,
        node: &impl Node,
        argument: TokenArgument<'a>,
    ) -> Result<Admitted<'a>, Error> {
        let Presented { tag, token: bytes } = self.read(argument)?;
        let jws = Jws::parse(bytes)?;
        let realm = self.choose_realm(argument.realm, &jws)?;
        if realm.settings.logout_audience.is_empty() {
            return Err(Error::NoLogoutAudience { realm: realm.name.clone() });
        }
        let verification = realm.verify_logout(&jws);
        Ok(Admitted { token: self.prepare(node, realm, &jws, verification)?, tag, bytes })
    }

    /// An unknown realm is an error whatever the token.
    pub(super) fn read<'a>(&self, argument: TokenArgument<'a>) -> Result<Presented<'a>, Error> {
        if let RealmChoice::Named(name) = argument.realm {
            self.realm(name)?;
        }
        Ok(match argument.is_bound {
            true => Presented::read_bound(argument.bytes, self.max_token_size.get()),
            false => Presented::read(argument.bytes, self.max_token_size.get()),
        }?)
    }

    pub(super) fn realm(&self, name: &str) -> Result<Arc<Realm>, Error> {
        self.realms().named(name).cloned().ok_or_else(|| Error::UnknownRealm { name: name.into() })
    }

    pub(super) fn choose_realm(&self, choice: RealmChoice, jws: &Jws) -> Result<Arc<Realm>, Error> {
        match choice {
            RealmChoice::Default => Ok(self.realms().default_realm().clone()),
            RealmChoice::Named(name) => self.realm(name),
            RealmChoice::ByIssuer => Ok(self.realms().by_issuer(jws)?.clone()),
        }
    }

    fn cached(&self, bytes: &[u8], choice: RealmChoice) -> Option<Arc<Prepared>> {
        let (cache, realms) = (self.cache.borrow(), self.realms());
        let token = cache.get(bytes)?;
        let counts = match choice {
            RealmChoice::Default => Arc::ptr_eq(&token.realm, realms.default_realm()),
            RealmChoice::Named(name) => token.realm.name == name && realms.is_current(&token.realm),
            // Its `iss` was checked against this list, which no other realm shares.
            RealmChoice::ByIssuer => {
                !token.realm.settings.issuers().is_empty() && realms.is_current(&token.realm)
            }
        };
        counts.then(|| token.clone())
    }

    fn prepare(
        &self,
        node: &impl Node,
        realm: Arc<Realm>,
        jws: &Jws,
        verification: Verification,
    ) -> Result<Arc<Prepared>, Error> {
        let claims = verification.map_err(|unverified| {
            if let Some(kid) = realm.kid_to_fetch(jws) {
                node.request_key(&realm.name, kid);
            }
            mention_fetch(node, &realm, jws, unverified)
        })?;
        let slot = self.naming.slot_of_token(&claims);
        Ok(Arc::new(Prepared { claims, realm, slot, remembered: Remembered::default() }))
    }

    fn replace_cache(&self, bytes: usize) {
        let old = self.cache.replace(Cache::new(bytes));
        let bytes = old.bytes();
        self.garbage.discard_counted(old, bytes);
    }
}

pub(super) fn mention_fetch_error(node: &impl Node, why: &mut NoKeys) {
    if let NoKeys::AwaitingUrl { realm, fetch_error, .. } = why {
        *fetch_error = node.fetch_error(realm);
    }
}

/// Tells the client when the key that it lacks may be about to arrive, or why it has not.
pub(super) fn mention_fetch(
    node: &impl Node,
    realm: &Realm,
    jws: &Jws,
    mut why: Unverified,
) -> Error {
    match &mut why {
        Unverified::Rejected(Rejection::NoKeyFits { fetch_error, fetch, .. })
            if let Some(kid) = realm.kid_to_fetch(jws) =>
        {
            *fetch_error = node.fetch_error(&realm.name);
            *fetch = node.fetch_for(&realm.name, kid);
        }
        Unverified::NoKeys(no_keys) => mention_fetch_error(node, no_keys),
        Unverified::Rejected(_) => {}
    }
    why.into()
}
