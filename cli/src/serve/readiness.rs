//! `GET /readyz`. One tenant's issuer that is down must not take the service from all the others.

use futures_util::future::{join_all, try_join_all};
use hyper::StatusCode;
use redis::cmd;
use tokio::time::Instant;

use super::reply::{self, Reply};
use super::service::Service;
use crate::redis::{Failure, Fields, Lane, Node, text};

pub async fn answer(service: &Service) -> Reply {
    match any_realm_is_healthy(service).await {
        Ok(()) => reply::empty(StatusCode::OK),
        Err(failure) => service.unavailable("/readyz", failure),
    }
}

/// A realm counts only if it is healthy on every primary.
async fn any_realm_is_healthy(service: &Service) -> Result<(), Failure> {
    let (_place, config) = (service.rooms.enter(Lane::Other)?, service.config());
    let deadline = service.redis.deadline();
    let primaries = service.redis.layout(deadline).await?.primaries();
    try_join_all(primaries.iter().map(|node| ensure_primary(node, deadline))).await?;
    let mut realms = Vec::new();
    for realm in &config.realms {
        realms.push(try_join_all(primaries.iter().map(|node| health(node, realm, deadline))));
    }
    let results = join_all(realms).await.into_iter();
    results.reduce(Result::or).expect("there is a realm").map(drop)
}

/// After a failover behind one address, an open connection still leads to the demoted server.
async fn ensure_primary(node: &Node, deadline: Instant) -> Result<(), Failure> {
    for _ in 0..2 {
        let greeting: Fields = node.call(Lane::Checks, &cmd("HELLO"), deadline).await?;
        if text(&greeting, "role") == "master" {
            return Ok(());
        }
        node.reconnect();
    }
    Err(Failure::new(node, "it is a replica, which takes no revocations and may lack some"))
}

async fn health(node: &Node, realm: &str, deadline: Instant) -> Result<(), Failure> {
    node.call(Lane::Checks, cmd("JWT.HEALTH").arg("REALM").arg(realm), deadline).await
}
