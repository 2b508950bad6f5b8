//! What the manual tells an operator to type.

use std::process::{Command, Stdio};

use testkit::cluster::node;
use testkit::*;

use super::{ODD_SUBJECTS, Outcome, routed, run, start, status, with_shop};

const OPERATIONS: &str = include_str!("../../../docs/operations.md");
const PROGRAM: &str = include_str!("../../../docs/program.md");
const RECIPES: &str = include_str!("../../../docs/recipes.md");

/// The lines of a section that run the program.
fn steps(title: &str) -> Vec<&str> {
    let mut sections = [PROGRAM, RECIPES].into_iter().flat_map(|page| page.split("\n## "));
    let section = sections.find(|section| section.starts_with(title)).unwrap();
    section.lines().filter_map(|line| line.trim().strip_prefix("redis-jwt ")).collect()
}

/// As someone who pastes them into a shell in this folder, and answers yes.
fn paste(steps: &[&str], server: &Server, folder: &Server) {
    for step in steps {
        let line = format!("echo yes | {} {step}", program().get_program().display());
        let mut shell = Command::new("sh");
        shell.args(["-c", &line]).env("REDIS_URL", server.url()).current_dir(folder.folder());
        Outcome::of(shell.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
            .succeeded();
    }
}

#[test]
fn the_recipes_close_their_incidents() {
    let leaked = Signer::new("ES256").kid("2026-01");
    let setup = || Setup::hs256().file("keys", leaked.key_file()).line("jwt.key-file keys").start();
    let (old, new) = (setup(), setup());
    old.write("token.txt", token!("sub": "leaver"));
    old.ok("SET blacklist:t1 1");
    for title in ["Offboarding", "A suspended tenant", "A leaked signing key", "Moving over"] {
        paste(&steps(title), &old, &old);
    }
    let lost = steps("A lost Redis").join("\n").replace("-2026-05-04T02", "-*");
    let lost: Vec<_> = lost.lines().collect();
    paste(&lost[..2], &old, &old);
    paste(&lost[2..], &new, &old);

    let later = |claims| merged(claims, json!({"iat": now() + 5}));
    let signed_later = [
        token(later(json!({"sub": "leaver"}))),
        token(later(json!({"tenant": "acme"}))),
        leaked.token(later(json!({}))),
        token(later(json!({}))),
    ];
    for server in [&old, &new] {
        assert_eq!(server.status(&token!("jti": "t1")), "revoked");
        let statuses = signed_later.each_ref().map(|token| server.status(token));
        assert_eq!(statuses, ["banned", "revoked", "revoked", "valid"]);
    }
}

#[test]
fn no_dead_token_is_valid_after_the_move_to_a_cluster() {
    let (old, nodes) = (with_shop(Setup::hs256()).start(), shards(|| with_shop(node())));
    let dead = [
        ("JWT.REVOKE $token", token!()),
        ("JWT.REVOKE $token", token!("sub": null)),
        ("JWT.REVOKE $token", token!("iat": now() + 30)),
        ("JWT.CONSUME $token", token!()),
        ("JWT.ENDSESSION alice phone", token!("sid": "phone")),
        ("JWT.ENDOTHERS carol phone", token!("sub": "carol", "sid": "laptop")),
        ("JWT.BUMPVER bob", token!("sub": "bob")),
        ("JWT.SETVER dave 7", token!("sub": "dave", "tv": 6)),
        ("JWT.FORGET erased", token!("sub": "erased", "tv": 0)),
        ("JWT.REVOKEALL * CLAIM tenant acme FORCE", token!("tenant": "acme")),
    ];
    for (command, token) in &dead {
        old.ask(&command.replace("$token", token));
        assert_eq!(ask!(old, "JWT.ISREVOKED {token}"), "1");
    }
    for subject in ODD_SUBJECTS {
        old.call(&["JWT.BAN", subject]);
    }
    old.ask("JWT.BAN bob EX 3600 REALM shop");
    old.ask("JWT.BLOCK * CLAIM tenant zeta FORCE");
    old.pipeline((1..3000).map(|n| format!("JWT.SETVER {n} {n} REALM shop")));

    for step in steps("Moving to a cluster") {
        let step = step.replace("redis://old", &old.url()).replace("redis://new", &nodes[0].url());
        Outcome::of(start("unix:///nonexistent", &step, b"yes\n")).succeeded();
    }

    for (command, token) in &dead {
        assert!(
            ["revoked", "stale-version"].contains(&&*status(&nodes, token, "default")),
            "{command}"
        );
    }
    // What is signed after the move, by a clock that is as far ahead as it may be.
    let later = |claims| {
        let token = token(merged(claims, json!({"iat": now() + 59})));
        status(&nodes, &token, "default")
    };
    eventually("new tokens work", || later(json!({"sub": "dave", "tv": 7})) == "valid");
    assert_eq!(later(json!({"sub": "dave", "tv": 0})), "stale-version");
    assert_eq!(later(json!({"sub": "erin", "tenant": "zeta"})), "revoked");
    assert_eq!(ODD_SUBJECTS.map(|subject| later(json!({"sub": subject}))), ["banned"; 7]);
    assert_eq!(routed(&nodes, &["JWT.GETVER", "2999", "REALM", "shop"]), "2999");
    assert!(nodes.iter().flat_map(|node| node.keys()).all(|name| !name.contains("erased")));

    let [before, after] = [&old, &nodes[0]].map(|server| run(server, "bans --json"));
    assert_eq!(before.column("subject"), after.column("subject"));
    let [before, after] = [before, after].map(|bans| bans.column("until")[7].as_i64().unwrap());
    assert!((before..before + 600_000).contains(&after));
}

#[test]
fn an_import_fails_if_the_target_lacks_a_realm_or_is_the_source() {
    let (old, new) = (with_shop(Setup::hs256()).start(), Setup::hs256().start());
    old.ask("JWT.BAN bob REALM shop");
    let import = format!("import --from {}", old.url());
    assert_has!(run(&new, &import).failed().errors, "shop", "not complete");
    assert_has!(run(&old, &import).failed().errors, "the same server");
}

#[test]
fn the_user_operator_can_run_every_command() {
    let user = OPERATIONS.lines().find(|line| line.starts_with("user operator")).unwrap();
    let (old, nodes) = (Setup::hs256().tcp().line(user).start(), shards(|| node().line(user)));
    let url = |server| format!("redis://operator:operator-password@{}", address(server));
    old.ask("JWT.BAN alice");
    let import = format!("import --from {}", url(&old));
    let examples =
        steps("# The program").into_iter().map(|line| line.split(['<', '#']).next().unwrap());
    let commands: Vec<_> = examples.map(str::trim).collect();
    assert_eq!(commands.len(), 14);
    for server in [&old, &nodes[0]] {
        for command in &commands {
            Outcome::of(start(&url(server), command, b"yes\n")).succeeded();
        }
    }
    Outcome::of(start(&url(&nodes[0]), &import, b"")).succeeded();
}
