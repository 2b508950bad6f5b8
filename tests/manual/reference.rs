//! Every command, status, setting and `INFO` field is documented, and nothing else is.

use std::collections::{BTreeMap, BTreeSet};

use redis::Value;
use testkit::*;

use super::{blocks, calls, read, sections};

/// The cells of the table rows that start with code, without the backticks.
fn rows(text: &str) -> Vec<Vec<String>> {
    let cells = |row: &str| row[1..].split('|').map(|cell| cell.trim().replace('`', "")).collect();
    text.lines().filter(|line| line.starts_with("| `")).map(cells).collect()
}

fn section(page: &str, title: &str) -> String {
    sections(&read(page)).into_iter().find(|(own, _)| *own == title).unwrap().1.into()
}

/// An argument from `COMMAND DOCS`, as the manual writes it.
fn syntax(argument: &Value) -> String {
    let fields = pairs(argument);
    let field = |name| fields.get(name).map(shown).unwrap_or_default();
    let parts = || Vec::from_iter(fields["arguments"].as_sequence().unwrap().iter().map(syntax));
    let value = match field("type").as_str() {
        "pure-token" => String::new(),
        "block" => parts().join(" "),
        "oneof" => parts().join("|"),
        _ => field("name"),
    };
    let text = format!("{} {value}", field("token")).trim().to_owned();
    match (field("flags").contains("optional"), field("flags").contains("multiple")) {
        (false, false) => text,
        (false, true) => format!("{text}..."),
        (true, false) => format!("[{text}]"),
        (true, true) => format!("[{text}]..."),
    }
}

/// What the page writes in place of some options, and those options.
fn short_form(line: &str) -> Option<(&str, &str)> {
    line.strip_prefix("- `")?.strip_suffix("`.")?.split_once("` stands for `")
}

#[test]
fn the_commands_are_those_of_command_docs() {
    let server = Setup::hs256().start();
    let mut loaded = BTreeSet::new();
    for name in server.ask("COMMAND LIST FILTERBY MODULE jwt").split(' ') {
        let docs = pairs(&pairs(&server.value(&format!("COMMAND DOCS {name}")))[name]);
        assert!(shown(&docs["summary"]).ends_with('.'));
        let arguments = docs.get("arguments").and_then(Value::as_sequence).unwrap_or_default();
        let words = [name.to_uppercase()].into_iter().chain(arguments.iter().map(syntax));
        loaded.insert(words.collect::<Vec<_>>().join(" "));
    }
    let page = read("docs/commands.md");
    let commands = sections(&page).into_iter().filter(|(title, _)| title.starts_with("JWT."));
    let short_forms: Vec<_> = page.lines().filter_map(short_form).collect();
    let in_full = |call: &str| {
        short_forms.iter().fold(call.to_owned(), |call, (short, long)| call.replace(short, long))
    };
    let documented = commands.map(|(_, text)| in_full(calls(text).next().unwrap()));
    assert_eq!(documented.collect::<BTreeSet<_>>(), loaded);
}

#[test]
fn the_statuses_and_fields_are_those_of_info() {
    let issuer = Issuer::http(Answer::Status(503));
    let server = Setup::hs256().line(&format!("jwt.jwks-url {}", issuer.url())).start();
    let info = server.ask("INFO jwt");
    let loaded: BTreeSet<_> =
        info.lines().filter_map(|line| Some(line.split_once(':')?.0.to_owned())).collect();

    let statuses = rows(&section("docs/commands.md", "Statuses"));
    let mut documented = BTreeSet::new();
    for row in rows(&section("docs/operations.md", "Monitoring")) {
        for field in row[0].replace("<realm>", "default").replace("<n>", "0").split(", ") {
            let with =
                |status: &Vec<String>| field.replace("<status>", &status[0].replace('-', "_"));
            documented.extend(statuses.iter().map(with));
        }
    }
    assert_eq!(documented, loaded);
}

fn settings(server: &Server) -> BTreeMap<String, String> {
    let all = pairs(&server.value("CONFIG GET jwt.*"));
    all.iter().map(|(name, value)| (name["jwt.".len()..].into(), shown(value))).collect()
}

/// They are all there, and a server that is given them has its defaults.
fn assert_are_the_defaults(mut documented: BTreeMap<String, String>) {
    let defaults = settings(&Setup::without_keys().start());
    assert_eq!(Vec::from_iter(documented.keys()), Vec::from_iter(defaults.keys()));
    // Its default depends on the machine.
    documented.remove("workers");
    let give = |setup: Setup, (name, value)| setup.line(&format!("jwt.{name} '{value}'"));
    assert_eq!(settings(&documented.iter().fold(Setup::without_keys(), give).start()), defaults);
}

#[test]
fn the_settings_are_those_of_config_get() {
    let rows = rows(&read("docs/configuration.md"));
    assert_are_the_defaults(rows.into_iter().map(|row| (row[0].clone(), row[1].clone())).collect());
}

#[test]
fn the_example_config_shows_every_default_and_is_a_safe_start() {
    let example = read("redis.conf.example");
    let shown = example.lines().filter_map(|line| line.strip_prefix("# jwt.")?.split_once(' '));
    assert_are_the_defaults(
        shown.map(|(name, value)| (name.into(), value.replace('"', ""))).collect(),
    );

    let lines = example.lines().filter(|line| !line.starts_with("loadmodule "));
    let mut server = lines.fold(Setup::hs256(), Setup::line).start();
    for on in ["jwks-cache-dir", "audit-retention"] {
        assert!(!["0", ""].contains(&&*settings(&server)[on]), "{on}");
    }
    for safe in ["appendfsync always", "maxmemory-policy noeviction", "jwt.empty-start lost"] {
        assert_eq!(ask!(server, "CONFIG GET {}", safe.split_once(' ').unwrap().0), safe);
    }
    let [token, other] = [token!("iat": now() - 100), token!("iat": now() - 100)];
    assert_eq!([server.status(&token), server.ask("JWT.ADOPT *")], ["revoked", "1"]);
    assert_eq!(ask!(server, "JWT.REVOKE {token}"), "1");
    server.restart();
    assert_eq!([server.status(&token), server.status(&other)], ["revoked", "valid"]);
}

/// As on a stock server, with snapshots and no AOF.
fn with_the_readmes_lines() -> Server {
    let readme = read("README.md");
    let lines = blocks(&readme, "conf")[0].replace("/etc/redis/", "");
    let stock = Setup::without_keys().file("jwt.secret", SECRET).line("save 3600 1");
    lines.lines().filter(|line| !line.starts_with("loadmodule ")).fold(stock, Setup::line).start()
}

#[test]
fn the_readmes_lines_keep_the_promise_through_a_crash() {
    let (mut server, token) = (with_the_readmes_lines(), token!());
    assert_eq!(server.status(&token), "valid");
    assert_eq!([ask!(server, "JWT.REVOKE {token}"), server.ask("JWT.BAN bob")], ["1"; 2]);
    server.restart();
    assert_eq!(server.status(&token), "revoked");
    assert_eq!(server.status(&token!("sub": "bob", "tv": 1, "iat": now())), "banned");
}

#[test]
fn after_the_steps_that_turn_on_the_aof_a_crash_logs_nobody_out() {
    let (mut server, revoked, other) = (with_the_readmes_lines(), token!(), token!());
    assert_eq!(ask!(server, "JWT.REVOKE {revoked}"), "1");
    for step in blocks(&section("docs/operations.md", "Persistence"), "sh")[0].lines() {
        server.ok(step.strip_prefix("redis-cli ").unwrap());
    }
    server.await_info("aof_rewrite_scheduled", "0");
    server.await_info("aof_rewrite_in_progress", "0");
    server.restart();
    assert_eq!([server.status(&revoked), server.status(&other)], ["revoked", "valid"]);
}

#[test]
fn the_example_realms_load() {
    let shop = Signer::new("ES256");
    let server = Setup::without_keys()
        .file("realms", blocks(&read("docs/configuration.md"), "json")[0])
        .file("shop.pem", shop.public_pem())
        .file("staff.secret", SECRET)
        .line("jwt.realms-file realms")
        .start();
    for token in [
        shop.token(json!({"iss": "https://shop.example.com", "aud": "orders"})),
        token!("iss": "https://staff.example.com"),
    ] {
        assert_eq!(server.word(&format!("JWT.CHECK {token} REALM *")), "valid");
    }
}
