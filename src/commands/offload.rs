//! Handing a slow signature to a worker, for the commands that only read.
//!
//! The worker judges the signature and nothing else. The command then runs again from its start,
//! so the time, the keys, the slot and the revocations are those of the moment of the reply.

use std::sync::Arc;
use std::task::Poll;

use super::{Call, Command, Registered};
use crate::revocation::{Admitted, Counter, Error, TokenArgument, Verification};
use crate::token::{Jws, Realm};

/// Below this, the hand-over costs about as much as it saves: see `docs/performance.md`.
const WORTH_A_WORKER_MICROS: u32 = 60;

pub(super) struct Finished {
    realm: Arc<Realm>,
    verification: Verification,
    began_on_replica: bool,
}

/// `Pending` means that the client is blocked, and `C` will run again.
pub(super) fn admit<'a, C: Command>(
    call: &Call,
    token: TokenArgument<'a>,
) -> Result<Poll<Admitted<'a>>, Error> {
    let Some(finished) = call.resumed.take() else {
        return call.engine.admit_with(token, |realm, jws, bytes| {
            verify_or_hand_over::<C>(call, realm, jws, bytes)
        });
    };
    // The server would have refused a new command in these states, and does not ask again.
    let flags = call.context.flags();
    if flags.is_replica() && !finished.began_on_replica {
        return Err(Error::Unavailable("the server became a replica during the check".into()));
    }
    if flags.is_loading() {
        return Err(Error::Unavailable("the server began to load during the check".into()));
    }
    call.engine.admit_with(token, |realm, jws, _| {
        Poll::Ready(if Arc::ptr_eq(realm, &finished.realm) {
            finished.verification
        } else {
            realm.verify(jws)
        })
    })
}

fn verify_or_hand_over<C: Command>(
    call: &Call,
    realm: &Arc<Realm>,
    jws: &Jws,
    bytes: &[u8],
) -> Poll<Verification> {
    let is_slow = call.module.workers.has_threads()
        && realm.verification_micros(jws) >= WORTH_A_WORKER_MICROS;
    let flags = is_slow.then(|| call.context.flags());
    let Some(flags) = flags.filter(|flags| flags.may_block() && !flags.is_loading()) else {
        return Poll::Ready(realm.verify(jws));
    };
    // With the queue full the main thread does the work, and so reads no new commands meanwhile.
    let Some(vacancy) = call.module.workers.vacancy() else {
        call.engine.stats.count(Counter::Overflowed);
        return Poll::Ready(realm.verify(jws));
    };
    call.engine.stats.count(Counter::Offloaded);
    let (realm, bytes, blocked) =
        (realm.clone(), bytes.to_vec(), call.context.block::<Registered<C>>());
    vacancy.fill(move || {
        let verification =
            Jws::parse(&bytes).map_err(Into::into).and_then(|jws| realm.verify(&jws));
        blocked.resume_with(Box::new(Finished {
            realm,
            verification,
            began_on_replica: flags.is_replica(),
        }));
    });
    Poll::Pending
}
