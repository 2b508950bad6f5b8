//! `import --file` and `import --blacklist`.

use testkit::cluster::node;
use testkit::*;

use super::{ODD_SUBJECTS, Outcome, run, status, with_shop};

fn import_file(server: &Server, contents: impl AsRef<[u8]>) -> Outcome {
    server.write("saved", contents);
    run(server, &format!("import --json --file {}", server.folder().join("saved").display()))
}

#[test]
fn a_saved_list_is_restored_as_people_save_it() {
    let old = with_shop(Setup::hs256()).start();
    for subject in ODD_SUBJECTS {
        old.call(&["JWT.BAN", subject]);
    }
    old.pipeline(
        ["BAN bob EX 3600 REALM shop", "BLOCK * CLAIM a=b c", "BLOCK * KEY k FORCE REALM *"]
            .map(|write| format!("JWT.{write}")),
    );
    let listed =
        |server| ["bans", "blocks"].map(|list| run(server, &format!("{list} --json")).succeeded());
    let saved = listed(&old).map(|outcome| outcome.out).concat();
    let windows = format!("\u{feff}{}\r\n", saved.replace('\n', "\r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let servers = [(); 3].map(|()| with_shop(Setup::hs256()).start());
    for (file, new) in [saved.trim_end().into(), windows.into_bytes(), utf16].iter().zip(&servers) {
        for _ in 0..2 {
            let counts = import_file(new, file).succeeded().objects();
            assert_eq!(counts, [json!({"bans": 8, "blocks": 2, "over": 0, "refused": 0})]);
        }
        for (before, after) in listed(&old).iter().zip(listed(new)) {
            for column in ["realm", "subject", "claim", "value", "key"] {
                assert_eq!(before.column(column), after.column(column));
            }
        }
        let until = listed(new)[0].column("until")[7].as_i64().unwrap() / 1000;
        assert!((now() + 3000..now() + 3700).contains(&until));
    }
}

#[test]
fn a_bad_line_is_named_and_the_rest_goes_in() {
    let nodes = shards(node);
    let ban = |realm, subject, until| {
        json!({"realm": realm, "subject": subject, "until": until}).to_string()
    };
    let lines = [
        ban("default", "alice", json!(null)),
        "{\"realm\": \"def".into(),
        json!({"event": "unban", "realm": "default", "subject": "carol"}).to_string(),
        ban("gone", "carol", json!(null)),
        "x".repeat(200_000),
        json!({"realm": "default", "until": null}).to_string(),
        ban("default", "carol", json!(1000)),
        json!({"realm": "*", "claim": "tenant", "value": "acme", "until": null}).to_string(),
        ban("default", "bob", json!(null)),
    ];
    let outcome = import_file(&nodes[0], lines.join("\n")).failed();
    assert_has!(outcome.errors, "line 2:", "line 3:", "line 4:", "line 5: it is longer", "line 6:");
    assert_eq!(outcome.objects(), [json!({"bans": 2, "blocks": 1, "over": 1, "refused": 5})]);
    let tokens = [
        token!(),
        token!("sub": "bob"),
        token!("sub": "carol"),
        token!("sub": 1, "tenant": "acme"),
    ];
    assert_eq!(
        tokens.map(|token| status(&nodes, &token, "default")),
        ["banned", "banned", "valid", "revoked"]
    );
}

#[test]
fn a_blacklists_tokens_and_ids_are_revoked_with_their_ttls() {
    let (old, new) = (Setup::without_module().start(), Setup::hs256().start());
    let [whole, bearer, value] = [(); 3].map(|()| token!());
    old.pipeline((0..2500).map(|n| format!("SET app:7:bl:n{n} 1 EX 600")));
    old.pipeline([
        format!("SET app:7:bl:{whole} 1 EX 5000"),
        format!("SET app:7:bl:alice {value}"),
        "SET app:7:bl:a-b 1".into(),
        "SET app:7:bl:far 1 EX 90000000".into(),
        "SET app:7:other:spared 1".into(),
    ]);
    old.call(&["SET", &format!("app:7:bl:Bearer {bearer}"), "1"]);
    for _ in 0..2 {
        let outcome =
            run(&new, &format!("import --json --blacklist app:*:bl:* --from {}", old.url()));
        assert_eq!(
            outcome.succeeded().objects(),
            [json!({"tokens": 3, "ids": 2502, "refused": 0})]
        );
    }
    let by_id = ["n0", "n2499", "a-b", "far"].map(|id| token!("jti": id));
    for token in [whole, bearer, value].iter().chain(&by_id) {
        assert_eq!(new.status(token), "revoked");
    }
    assert_eq!(new.status(&token!("jti": "spared")), "valid");
    assert!((500..=603).contains(&new.number("TTL jwt-blacklist:n7")));
}

#[test]
fn what_a_blacklist_hides_is_counted_and_named_without_its_token() {
    let (server, hash, foreign) = (Setup::hs256().start(), "ab".repeat(32), forged(&token!()));
    let good = token!();
    server.pipeline([
        format!("SET bl:{hash} 1"),
        format!("SET bl:{foreign} 1"),
        "SADD bl:tokens a b".into(),
        "SET bl:unsure false".into(),
        format!("SET bl:{good} false"),
        "SET bl:access:t2 1".into(),
        "SET bl:t1 1".into(),
    ]);
    let outcome = run(&server, "import --json --blacklist bl:*").failed();
    assert_eq!(outcome.objects(), [json!({"tokens": 0, "ids": 1, "refused": 6})]);
    assert_has!(outcome.errors, "bl:access:t2", "further parts");
    assert_eq!(server.status(&good), "valid");
    assert_has!(outcome.errors, &hash, "--ids", "bad-signature", "bl:tokens", "bl:unsure");
    assert!(!outcome.errors.contains(foreign.split('.').nth(1).unwrap()));
    assert_eq!(server.status(&token!("jti": "t1")), "revoked");

    run(&server, "import --ids --blacklist bl:*").failed();
    assert_eq!(server.status(&token!("jti": hash)), "revoked");
    run(&server, "import --blacklist bl:access:*").succeeded();
    assert_eq!(server.status(&token!("jti": "t2")), "revoked");
    assert_has!(run(&server, "import --blacklist typo:*").failed().errors, "no key");
    assert_has!(run(&server, "import --blacklist bl:").failed().errors, "end in *");
}

#[test]
fn a_cluster_takes_whole_tokens_and_no_bare_ids() {
    let (old, nodes) =
        (Setup::without_module().start(), shards(|| node().line("jwt.subject-claim user")));
    let tokens = Vec::from_iter((0..30).map(|n| token!("user": n)));
    old.pipeline(
        tokens.iter().map(|token| format!("SET bl:{token} 1")).chain(["SET bl:t1 1".into()]),
    );
    let outcome = run(&nodes[0], &format!("import --blacklist bl:* --from {}", old.url())).failed();
    assert_has!(outcome.errors, "bl:t1", "needs its subject");
    assert!(tokens.iter().all(|token| status(&nodes, token, "default") == "revoked"));
}
