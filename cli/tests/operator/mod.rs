//! The operator's commands.

mod audit;
mod bans;
mod explain;
mod failover;
mod import;
mod incidents;
mod manual;
mod nodes;
mod revoke_all;

use std::io::Write;
use std::process::{Child, Stdio};

use serde_json::Value;
use testkit::*;

struct Outcome {
    is_success: bool,
    out: String,
    errors: String,
}

impl Outcome {
    fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let [out, errors] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(!errors.contains("panicked"), "{errors}");
        Self { is_success: output.status.success(), out, errors }
    }

    #[track_caller]
    fn succeeded(self) -> Self {
        assert!(self.is_success, "{}{}", self.out, self.errors);
        self
    }

    #[track_caller]
    fn failed(self) -> Self {
        assert!(!self.is_success, "{}{}", self.out, self.errors);
        self
    }

    fn objects(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// One field of each object.
    fn column(&self, name: &str) -> Value {
        self.objects().iter().map(|object| object[name].clone()).collect()
    }
}

fn start(url: &str, arguments: &str, input: &[u8]) -> Child {
    let mut command = program();
    command.args(arguments.split(' ')).env("REDIS_URL", url);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    // It need not read all of it.
    let _ = child.stdin.take().unwrap().write_all(input);
    child
}

fn run_with(server: &Server, arguments: &str, input: impl AsRef<[u8]>) -> Outcome {
    Outcome::of(start(&server.url(), arguments, input.as_ref()))
}

fn run(server: &Server, arguments: &str) -> Outcome {
    run_with(server, arguments, "")
}

/// Also has the realm `shop`, with the same secret.
fn with_shop(setup: Setup) -> Setup {
    let realms = json!({"shop": {"secret-file": "secret", "issuer": ["shop"]}});
    setup.file("realms", realms.to_string()).line("jwt.realms-file realms")
}

/// The reply of the node that serves argument 1.
fn routed(nodes: &[Server], words: &[&str]) -> String {
    let mut replies = nodes.iter().map(|node| node.call(words));
    replies.find(|reply| !reply.starts_with("MOVED")).unwrap()
}

/// The token's status in a cluster.
fn status(nodes: &[Server], token: &str, realm: &str) -> String {
    let check = |token: &str| routed(nodes, &["JWT.CHECK", token, "REALM", realm]);
    let error = check(token);
    let reply = check(&format!("{}{token}", &error[error.rfind('{').unwrap()..]));
    reply.split(' ').next().unwrap().into()
}

/// Leaves `alice`'s slot on its way from the first node to the second.
fn begin_move(nodes: &[Server]) {
    let [from, to] = [0, 1].map(|n| nodes[n].ask("CLUSTER MYID"));
    nodes[1].ok(&format!("CLUSTER SETSLOT 749 IMPORTING {from}"));
    nodes[0].ok(&format!("CLUSTER SETSLOT 749 MIGRATING {to}"));
}

/// Subjects that break what parses a key's name or prints a line carelessly.
const ODD_SUBJECTS: [&str; 7] = ["a}b", "{x}y", "{}", "shop:bob", "two words", "é\n\x1b[2J", "*"];

#[test]
fn every_command_names_a_server_that_it_cannot_reach() {
    let (port, other) = (free_port(), Setup::hs256().start());
    let import = format!("import --from {}", other.url());
    for command in [
        "explain",
        "status",
        "reload",
        "revoke-all --yes",
        "audit",
        "bans",
        "blocks",
        "adopt",
        &import,
    ] {
        let url = format!("redis://user:hunter2@127.0.0.1:{port}");
        let outcome = Outcome::of(start(&url, command, b"a.b.c")).failed();
        assert_has!(outcome.errors, format!("127.0.0.1:{port}"));
        assert_eq!(outcome.out, "");
        assert!(!outcome.errors.contains("hunter2"));
    }
}

#[test]
fn a_misplaced_or_second_url_is_refused_without_its_password() {
    let (server, url) = (Setup::hs256().start(), "redis://user:hunter2@127.0.0.1:1");
    for (arguments, cure) in [
        (format!("status {url}"), "goes after --redis"),
        (format!("revoke-all --yes --redis {} --redis {url}", server.url()), "give --redis once"),
        ("status --redis 127.0.0.1:1".into(), "such as redis://"),
    ] {
        let errors = run(&server, &arguments).failed().errors;
        assert!(errors.contains(cure) && !errors.contains("hunter2"), "{errors}");
    }
    server.ok("CONFIG SET requirepass hunter2");
    assert_has!(run(&server, "status").failed().errors, "wants a password");
}
