//! A node that may lack a revocation refuses earlier tokens, and no other node logs anybody out.

mod adopting;
mod bans;
mod cluster;
mod flushes;
mod replicas;
mod settings;
mod starts;
mod state_file;

use testkit::*;

use crate::sessions::cause;

/// As a redis.conf that says nothing of persistence.
fn stock() -> Setup {
    Setup::hs256().line("save 3600 1 300 100 60 10000")
}

/// A new token, which is revoked now. Its hash tag makes it fit a cluster's first shard too.
#[track_caller]
fn revoked_on(server: &Client) -> String {
    let token = format!("{{alice}}{}", token!());
    assert_eq!(ask!(server, "JWT.REVOKE {token} NOWAIT"), "1");
    token
}

/// Somebody else's, from before the test began.
fn earlier_token() -> String {
    format!("{{alice}}{}", token!("sub": "{alice}neighbour", "iat": now() - 300))
}

fn new_token() -> String {
    format!("{{alice}}{}", token!("iat": now()))
}

/// `event` is a part of the detail.
#[track_caller]
fn assert_lost(server: &Client, revoked: &str, event: &str) {
    for token in [revoked, &earlier_token()] {
        assert_has!(server.check(token), "revoked", event, "JWT.ADOPT");
        assert_eq!(cause(server, token), "lost");
    }
    assert_eq!(server.status(&new_token()), "valid");
    assert!((now() - 600..=now()).contains(&server.count("jwt_lost_at")));
}

#[track_caller]
fn assert_nothing_lost(server: &Client, revoked: &[&str]) {
    assert_eq!(server.word(&format!("JWT.CHECK {}", earlier_token())), "valid");
    for token in revoked {
        assert_eq!(cause(server, token), "token");
    }
    assert_eq!(server.count("jwt_lost_at"), 0);
}

fn restart_cleanly(server: &mut Server) {
    server.stop();
    server.restart();
}

fn await_persistence(server: &Client) {
    for job in ["aof_rewrite_scheduled", "aof_rewrite_in_progress", "rdb_bgsave_in_progress"] {
        server.await_info(job, "0");
    }
}
