//! `JWT.PROVE` of a cached token, beside the two things that it cannot do without.

use std::ops::Range;

use aws_lc_rs::digest::{SHA256, digest};
use testkit::{Server, Signer, base64url, json, merged, now};

use crate::load::{Exchange, Load, PIPELINE, verdict};
use crate::report::{Targets, print_table, progress, rounded};
use crate::revocations::setting;
use crate::rounds::{CPU, Sample, compete};
use crate::servers::{self, MILLION};
use crate::signatures;
use crate::tokens::{self, Token};

const URL: &str = "https://api.example.com/orders";
const CLIENTS: usize = 50;
const PROOFS_PER_TURN: usize = 500;
const ROUNDS: usize = 21;
const MARKERS: usize = 20_000;

/// A key of its own, and a token that is bound to it.
struct Client {
    key: Signer,
    header: String,
    token: Token,
}

pub fn run(targets: &mut Targets) {
    progress("proving possession");
    let issuer = Signer::new("RS256");
    let clients: Vec<_> = (0..CLIENTS).map(|n| Client::new(&issuer, n)).collect();
    // No marker expires while the memory is measured.
    let server = servers::with_revocations(0, "proof-window 300");
    servers::trust(&server, &issuer);
    let bytes = bytes_per_marker(&server, &clients);
    server.ok(&format!("DEBUG POPULATE {MILLION} other 1"));

    let mut next = CLIENTS + MARKERS;
    let prove = Box::new(|| {
        let mut load = proving(&server, &clients, next..next + PROOFS_PER_TURN);
        next += PROOFS_PER_TURN;
        Sample::take(&server, || load.run_once())
    });
    let signed = tokens::issue(&clients[0].key, 100);
    let bare = signatures::direct(&clients[0].key, &signed);
    let [prove, signature, set] = compete(ROUNDS, [prove, bare, setting(&server, PIPELINE, &[])]);
    let [cpu, signature_cpu, set_cpu] = [&prove, &signature, &set].map(|of| of.median(CPU));
    let figures = [cpu, signature_cpu, set_cpu, prove.median(|sample| sample.per_second), bytes];
    let header = ["CPU, µs", "The bare signature", "A `SET`", "A second", "Bytes for each marker"];
    print_table("`JWT.PROVE` with ES256 proofs", &header, &[figures.map(rounded).into()]);
    let what = "An ES256 proof, to the bare signature plus a `SET`";
    targets.at_most(what, prove.ratio(CPU, &[&signature, &set]), 1.25, "×");
}

fn bytes_per_marker(server: &Server, clients: &[Client]) -> f64 {
    // The tokens enter the cache first, which is no marker's cost.
    proving(server, clients, 0..CLIENTS).run_once();
    let mut load = proving(server, clients, CLIENTS..CLIENTS + MARKERS);
    let before = server.count("used_memory");
    load.run_once();
    (server.count("used_memory") - before) as f64 / MARKERS as f64
}

/// The clients take turns, and each number makes one proof.
fn proving(server: &Server, clients: &[Client], numbers: Range<usize>) -> Load {
    let commands: Vec<_> = numbers.map(|n| clients[n % CLIENTS].request(n)).collect();
    Load::new(server, &commands, PIPELINE)
}

impl Client {
    fn new(issuer: &Signer, n: usize) -> Self {
        let key = Signer::new("ES256");
        let jwk = merged(key.jwk(), json!({"kid": null}));
        let token = Token::with_claims(issuer, n, json!({"cnf": {"jkt": key.thumbprint()}}));
        let header = json!({"typ": "dpop+jwt", "alg": "ES256", "jwk": jwk}).to_string();
        Self { key, header, token }
    }

    fn request(&self, n: usize) -> Exchange {
        let Token { text, payload, .. } = &self.token;
        let claims = json!({
            "jti": hash(&n.to_string()), "htm": "GET", "htu": URL, "iat": now(), "ath": hash(text),
        });
        let proof = self.key.sign_under(&self.header, claims.to_string());
        Exchange::new(&["JWT.PROVE", text, &proof, "GET", URL], &verdict("valid", payload))
    }
}

fn hash(text: &str) -> String {
    base64url(digest(&SHA256, text.as_bytes()))
}
