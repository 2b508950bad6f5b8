//! `JWT.CONSUME`: refresh rotation and one-time tokens.

use std::sync::Barrier;
use std::thread;

use testkit::*;

fn valid_among_64(server: &Server, command: &str) -> usize {
    let barrier = Barrier::new(64);
    let race = || {
        let client = server.connect();
        barrier.wait();
        client.word(command)
    };
    thread::scope(|scope| {
        let racers: Vec<_> = (0..64).map(|_| scope.spawn(race)).collect();
        racers.into_iter().map(|racer| racer.join().unwrap()).filter(|word| word == "valid").count()
    })
}

#[test]
fn of_64_connections_exactly_one_wins() {
    let signer = Signer::new("ES256");
    let server = Setup::trusting(&signer).start();
    assert_eq!(valid_among_64(&server, &format!("JWT.CONSUME {}", signer.token(json!({})))), 1);
}

#[test]
fn within_grace_all_win_until_a_logout() {
    let (server, token) = (Setup::hs256().start(), token!("jti": "a"));
    let consume = format!("JWT.CONSUME {token} GRACE 600");
    assert_eq!(valid_among_64(&server, &consume), 64);
    assert_has!(server.ask("GET jwt-blacklist:a"), "used:");
    assert_eq!(server.status(&token), "revoked");
    assert_eq!(ask!(server, "JWT.REVOKE {token}"), "0");
    assert_eq!(server.word(&consume), "revoked");
}

#[test]
fn grace_counts_from_the_first_use() {
    let (server, token) = (Setup::hs256().start(), token!());
    let consume = format!("JWT.CONSUME {token} GRACE 1");
    assert_eq!(server.word(&consume), "valid");
    eventually("the grace ends", || server.word(&consume) == "reused");
}

#[test]
fn a_token_that_fails_a_check_is_not_spent() {
    let (server, token) = (Setup::hs256().start(), token!("type": "refresh"));
    assert_eq!(server.word(&format!("JWT.CONSUME {token} CLAIM type access")), "wrong-claim");
    for (other, status) in [
        (forged(&token), "bad-signature"),
        (token!("nbf": now() + 100), "not-yet-valid"),
        (token!("tv": 1), "stale-version"),
    ] {
        assert_eq!(server.word(&format!("JWT.CONSUME {other}")), status);
    }
    assert_eq!(server.ask("DBSIZE"), "0");
    assert_eq!(server.word(&format!("JWT.CONSUME {token} CLAIM type refresh")), "valid");
}

#[test]
fn a_replay_ends_what_onreuse_says() {
    for (option, same_device, other_device) in [
        ("", "revoked", "valid"),
        (" ONREUSE SESSION", "revoked", "valid"),
        (" onreuse subject", "stale-version", "stale-version"),
        (" ONREUSE NONE", "valid", "valid"),
    ] {
        let server = Setup::hs256().start();
        let [stolen, successor, laptop] =
            ["phone", "phone", "laptop"].map(|sid| token!("sid": sid));
        let consume = format!("JWT.CONSUME {stolen}{option}");
        assert_eq!([server.word(&consume), server.word(&consume)], ["valid", "reused"]);
        assert_eq!(
            [server.status(&successor), server.status(&laptop)],
            [same_device, other_device]
        );
    }
}

#[test]
fn a_thief_cannot_keep_logging_the_user_out() {
    let server = Setup::hs256().start();
    // Its issuer's clock is ahead, and the bump covers it all the same.
    let consume = format!("JWT.CONSUME {} ONREUSE SUBJECT", token!("iat": now() + 30));
    assert_eq!(
        [(); 4].map(|()| server.word(&consume)),
        ["valid", "reused", "stale-version", "stale-version"]
    );
    assert_eq!(server.ask("JWT.GETVER alice"), "1");
}

#[test]
fn only_the_first_uses_attempt_is_a_resend() {
    let server = Setup::hs256().start();
    for (n, (first, second, answer, successor)) in [
        (" ATTEMPT a", " attempt a", "valid", "valid"),
        (" ATTEMPT a", " ATTEMPT A", "reused", "revoked"),
        (" ATTEMPT a", "", "reused", "revoked"),
        ("", " ATTEMPT a", "reused", "revoked"),
    ]
    .into_iter()
    .enumerate()
    {
        let token = token!("sid": n);
        let consume = |option| server.word(&format!("JWT.CONSUME {token}{option}"));
        assert_eq!([consume(first), consume(second)], ["valid", answer], "case {n}");
        assert_eq!(
            [server.status(&token), server.status(&token!("sid": n))],
            ["revoked", successor]
        );
    }
}

#[test]
fn an_empty_attempt_is_refused() {
    let server = Setup::hs256().start();
    assert_eq!(server.word(&format!("JWT.CONSUME {} ATTEMPT ", token!())), "ERR");
}

#[test]
fn a_use_within_grace_does_not_become_the_first() {
    let (server, token) = (Setup::hs256().start(), token!());
    let consume = |options| server.word(&format!("JWT.CONSUME {token} ATTEMPT {options}"));
    assert_eq!(["a", "b GRACE 600", "a", "b"].map(consume), ["valid", "valid", "valid", "reused"]);
}

#[test]
fn a_resend_is_forgiven_for_a_minute() {
    let server = Setup::hs256().start();
    for (id, seconds_ago, answer) in [("recent", 30, "valid"), ("old", 60, "reused")] {
        let consume = format!("JWT.CONSUME {} ATTEMPT a", token!("jti": id));
        assert_eq!(server.word(&consume), "valid");
        // In place of waiting: the time of the first use follows `used:`.
        ask!(server, "SETRANGE jwt-blacklist:{id} 5 {}", now_millis() - seconds_ago * 1000);
        assert_eq!(server.word(&consume), answer);
    }
}

#[test]
fn a_resend_does_not_outlast_a_revocation() {
    let (server, token) = (Setup::hs256().start(), token!("jti": "a", "sid": "phone"));
    let consume = format!("JWT.CONSUME {token} ATTEMPT first");
    for (revocation, status) in [
        (&*format!("JWT.REVOKE {token}"), "revoked"),
        (&format!("JWT.CONSUME {token} ATTEMPT thief"), "revoked"),
        ("JWT.REVOKEID alice a", "revoked"),
        ("JWT.ENDSESSION alice phone", "revoked"),
        ("JWT.BUMPVER alice", "stale-version"),
        ("JWT.BAN alice", "banned"),
    ] {
        server.delete_all();
        assert_eq!([server.word(&consume), server.word(&consume)], ["valid"; 2]);
        server.ask(revocation);
        assert_eq!(server.word(&consume), status, "{revocation}");
    }
}

#[test]
fn a_replay_that_ends_nothing_says_so_each_time_and_logs_it_once() {
    let (server, token) = (Setup::hs256().start(), token!("sub": null));
    assert_eq!(server.word(&format!("JWT.CONSUME {token}")), "valid");
    assert_eq!(server.word(&format!("JWT.CONSUME {token} ONREUSE NONE")), "reused");
    assert!(!server.log().contains("nothing is ended"));
    for _ in 0..2 {
        assert_has!(ask!(server, "JWT.CONSUME {token}"), "reused", "nothing", "subject-claim");
    }
    assert_eq!(server.log().matches("nothing is ended").count(), 1);
}
