//! `JWT.PROVE`: a token's check, its proof, and the marker that spends the proof.

use super::admission::Admitted;
use super::read;
use super::server::Server;
use super::state::Engine;
use crate::revocation::verdict::Judged;
use crate::revocation::{Error, Kind, Scope, Write};
use crate::token::{BadProof, Demand, Proof, Request, Status};

/// `Ok` means valid.
pub fn prove(
    engine: &Engine,
    server: &impl Server,
    admitted: &Admitted,
    demands: &[Demand],
    request: Request,
) -> Result<(), Error> {
    let rights = match read::check(engine, server, admitted, demands) {
        Err(Error::Rejected(why)) if why.status() == Status::Forbidden => Err(why),
        verdict => Ok(verdict?),
    };
    let (scope, token) =
        (admitted.token.scope(&engine.naming), read::judged(admitted, server.now()));
    let marker = check_proof(server, scope, (admitted.bytes, token), request)?;
    rights?;
    server.write(&marker)
}

/// Returns the write that would spend the proof.
pub(super) fn check_proof(
    server: &impl Server,
    scope: Scope,
    (bytes, token): (&[u8], Judged),
    request: Request,
) -> Result<Write, Error> {
    let proof = Proof::check(request, (bytes, token.claims), token.settings, token.now)?;
    let name = scope.name(Kind::SeenProof, &proof.id);
    if server.exists(&name) {
        return Err(BadProof::Used.into());
    }
    // A marker ends with its proof. If that moment came before the lookup, it missed the marker.
    proof.check_time(server.now())?;
    Ok(Write::Set { name, value: "1".into(), ends: Some(proof.ends()) })
}
