//! What `SCOPE`, `ANYOF` and paths add to a cached check.

use testkit::{Signer, json};

use crate::load::{Exchange, PIPELINE, verdict};
use crate::report::{Targets, progress};
use crate::rounds::{CPU, compete, sending};
use crate::servers::{self, MILLION};
use crate::tokens::{self, AUDIENCE, ISSUER, Token};

const RIGHTS: [&str; 6] = ["SCOPE", "orders:read", "ANYOF", "realm_access.roles", "1", "customer"];

pub fn run(targets: &mut Targets) {
    progress("checking rights");
    let (server, signer) = (servers::with_revocations(MILLION, ""), Signer::new("HS256"));
    servers::trust(&server, &signer);
    let tokens = tokens::issue(&signer, tokens::COUNT);
    let with_rights = |command: &str, token: &Token, reply: &str| {
        Exchange::new(&[&[command, &token.text], &RIGHTS[..]].concat(), reply)
    };
    let check = |token: &Token| with_rights("JWT.CHECK", token, &verdict("valid", &token.payload));
    // A command that does nothing with its arguments shows what the server spends on receiving them.
    let ignore = |token: &Token, words: &[&str]| {
        Exchange::new(
            &[&["SMISMEMBER", "absent", &token.text], words].concat(),
            &zeros(words.len() + 1),
        )
    };
    let all = [
        tokens::checks(&tokens),
        tokens.iter().map(check).collect(),
        tokens.iter().map(|token| ignore(token, &[])).collect(),
        tokens.iter().map(|token| ignore(token, &RIGHTS)).collect(),
    ];
    let [plain, rights, few_words, more_words] =
        compete(31, all.map(|commands| sending(&server, &commands, PIPELINE)));
    let words = (more_words.median(CPU) - few_words.median(CPU)) / plain.median(CPU);
    let what = format!(
        "Cached, with a scope and a nested role, to without ({words:.2} of it is six more words)"
    );
    targets.at_most(&what, rights.ratio(CPU, &[&plain]), 1.35, "×");

    let roles: Vec<_> = (0..5000).map(|n| format!("r{n}")).collect();
    let claims = testkit::claims(json!({"iss": ISSUER, "aud": AUDIENCE, "app": {"roles": roles}}));
    let (payload, token) = (claims.to_string(), signer.sign(&claims.to_string()));
    let demanding = |count: usize| {
        let demands = ["CLAIM", "app.roles", "r4999"].repeat(count);
        [Exchange::new(
            &[&["JWT.CHECK", &token], &demands[..]].concat(),
            &verdict("valid", &payload),
        )]
    };
    let [one, many] = compete(15, [1, 64].map(|count| sending(&server, &demanding(count), 1)));
    let what = format!("64 demands on a token of {} KB, to one", token.len() >> 10);
    targets.at_most(&what, many.ratio(CPU, &[&one]), 8.0, "×");
}

fn zeros(count: usize) -> String {
    format!("*{count}\r\n{}", ":0\r\n".repeat(count))
}
