//! The commands on one user, and blocks, on each kind of deployment.

use testkit::cluster::node;
use testkit::*;

use super::{Outcome, routed, run, run_with, start, status, with_shop};

/// `run` takes the arguments and the input.
fn assert_each_command_works(run: impl Fn(&str, &str) -> Outcome, status: impl Fn(&str) -> String) {
    let succeed = |arguments: &str| run(arguments, "").succeeded();
    let later = |claims| status(&token(merged(claims, json!({"iat": now() + 5}))));
    let phone = token!("sub": "a}b", "sid": "phone", "tenant": "other");
    assert_eq!(status(&phone), "valid");
    assert_has!(succeed("sign-out a}b --session phone").out, "Ended the session phone");
    assert_eq!([status(&phone), status(&token!("sub": "a}b"))], ["revoked", "valid"]);
    run("sign-out --token", &phone).succeeded();
    assert_eq!(status(&token!("sub": "a}b")), "stale-version");

    succeed("ban bob --for 2h --by desk");
    succeed("ban carol");
    let until = succeed("bans --json").column("until")[0].as_i64().unwrap() / 1000;
    assert!((now() + 7000..=now() + 7200).contains(&until));
    assert_has!(succeed("unban bob").out, "Unbanned bob");
    assert_has!(succeed("unban bob").out, "no ban");

    assert_has!(run("block --claim tenant=acme", "").failed().errors, "old and new", "--yes");
    assert_has!(run("block --claim tenant_id=acme -y", "").failed().errors, "JWTNOEFFECT");
    assert_has!(run("revoke-all --claim tenant_id=acme -y", "").failed().errors, "JWTNOEFFECT");
    run("block --claim tenant=acme --realm default", "y\n").succeeded();
    assert_eq!(succeed("blocks --json").column("value"), json!(["acme"]));
    let tenants = || Vec::from_iter((0..20).map(|n| later(json!({"sub": n, "tenant": "acme"}))));
    assert_eq!(tenants(), ["revoked"; 20]);
    succeed("status");
    assert_has!(succeed("unblock --claim tenant=acme").out, "Unblocked tenant=acme");
    assert_eq!(tenants(), ["valid"; 20]);
    assert_has!(succeed("blocks").errors, "nothing is blocked");
    assert_eq!(
        [later(json!({"sub": "bob", "tv": 1})), later(json!({"sub": "carol"}))],
        ["valid", "banned"]
    );
}

#[test]
fn on_one_server() {
    let server = Setup::hs256().start();
    assert_each_command_works(
        |words, input| run_with(&server, words, input),
        |it| server.status(it),
    );
}

#[test]
fn on_a_sentinels_primary() {
    let [primary, _replica] = replicated(Setup::hs256);
    let url = sentinel_of(&primary);
    let run = |words: &str, input: &str| {
        Outcome::of(start(&url.url(), &format!("{words} --sentinel main"), input.as_bytes()))
    };
    assert_each_command_works(run, |token| primary.status(token));
}

#[test]
fn in_a_cluster() {
    let nodes = shards(node);
    let run = |words: &str, input: &str| run_with(&nodes[1], words, input);
    assert_each_command_works(run, |token| status(&nodes, token, "default"));
    routed(&nodes, &["JWT.STARTSESSION", "alice", "phone", "INFO", "Pixel\u{202e}\u{9b}"]);
    let sessions = run("sessions alice --json", "").succeeded();
    assert_eq!(sessions.column("info"), json!(["Pixel\u{202e}\u{9b}"]));
    assert_has!(sessions.out, r"Pixel\u202e\u009b");
}

#[test]
fn a_token_gives_its_realm_and_subject_only_if_it_is_its_issuers() {
    let server = with_shop(Setup::hs256()).start();
    let expired = token!("iss": "shop", "sub": 9_007_199_254_740_993_i64, "exp": now() - 900);
    run_with(&server, "ban --token", format!("Bearer {expired}\r\n")).succeeded();
    assert_eq!(server.ask("JWT.ISBANNED 9007199254740993 REALM shop"), "1");
    for (input, cause) in [(forged(&expired), "bad-signature"), (token!("sub": null), "no subject")]
    {
        assert_has!(run_with(&server, "ban --token", input).failed().errors, cause);
    }
    let errors = run(&server, &format!("ban {expired}")).failed().errors;
    assert!(errors.contains("--token") && !errors.contains(&expired));
    assert_has!(run(&server, "ban alice --for 12").failed().errors, "such as");
    assert_eq!(run(&server, "bans").out.lines().count(), 1);
}

#[test]
fn a_ban_that_reaches_no_token_is_written_and_fails() {
    let server = Setup::hs256().start();
    assert_eq!(server.status(&token!("sub": null, "iat": null, "user_id": 42)), "valid");
    assert_has!(run(&server, "ban 42").failed().errors, "JWTNOEFFECT", "subject-claim");
    assert_eq!(server.ask("JWT.ISBANNED 42"), "1");
    let errors = run(&server, "revoke-all").failed().errors;
    assert!(errors.find("no iat").unwrap() < errors.find("Go on?").unwrap());
}

#[test]
fn status_shows_the_keys_that_block_takes() {
    let signer = Signer::new("ES256").kid("-a,b");
    let server = Setup::trusting(&signer).start();
    assert_has!(run(&server, "status").succeeded().out, signer.thumbprint(), "-a,b");
    assert_has!(run(&server, "block -y --key -a,b").succeeded().out, signer.thumbprint());
    assert_eq!(server.status(&signer.token(json!({"iat": now() + 5}))), "revoked");
    run(&server, &format!("unblock --key {}", signer.thumbprint())).succeeded();
    assert_eq!(server.status(&signer.token(json!({"iat": now() + 5}))), "valid");
}

#[test]
fn status_tells_of_a_loss_until_it_is_adopted() {
    let nodes = shards(|| node().line("jwt.audit-retention 3600"));
    let earlier = token!("sub": "bob", "iat": now() - 60);
    routed(&nodes, &["JWT.BUMPVER", "{bob}neighbour"]);
    nodes[1].ok("FLUSHALL");
    assert_eq!(status(&nodes, &earlier, "default"), "revoked");
    assert_has!(run(&nodes[0], "status").errors, address(&nodes[1]), "redis-jwt adopt");
    assert_has!(run(&nodes[0], "adopt").succeeded().out, "Adopted");
    assert_eq!(status(&nodes, &earlier, "default"), "valid");
    assert_eq!(run(&nodes[0], "status").succeeded().errors, "");
    assert_eq!(run(&nodes[0], "audit --json").column("event"), json!(["loss", "adopt"]));
    assert_has!(run(&nodes[0], "adopt").succeeded().out, "no loss");
}
