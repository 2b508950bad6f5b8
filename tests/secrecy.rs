//! No token and no secret reaches anything that the server keeps or shows.

use std::io::{Read, Write};
use std::net::TcpStream;

use testkit::*;

use crate::persistence::aof;

/// All that the server sends in answer to `command`, from now until `THE-END` appears.
fn tap(server: &Server, command: &str) -> impl FnOnce() -> String + use<> {
    let mut stream = TcpStream::connect(("127.0.0.1", server.port())).unwrap();
    write!(stream, "{command}\r\n").unwrap();
    stream.read_exact(&mut [0]).unwrap();
    move || {
        let (mut seen, mut buffer) = (String::new(), [0; 4096]);
        while !seen.contains("THE-END") {
            let length = stream.read(&mut buffer).unwrap();
            assert!(length > 0);
            seen += &String::from_utf8_lossy(&buffer[..length]);
        }
        seen
    }
}

#[test]
fn tokens_and_secrets_leave_no_trace() {
    let signer = Signer::new("ES384");
    let server = Setup::hs256()
        .file("keys", signer.key_file())
        .load_with("key-file keys logout-audience client workers 1")
        .line("appendonly yes\nappendfsync always\nloglevel debug")
        .line("slowlog-log-slower-than 0\nslowlog-max-len 1000")
        .tcp()
        .start();
    let is_valkey = !server.info("valkey_version").is_empty();
    if is_valkey {
        server.ok("CONFIG SET commandlog-request-larger-than 1 commandlog-reply-larger-than 1");
    }
    let (monitor, replica) = (tap(&server, "MONITOR"), tap(&server, "SYNC"));
    eventually("the replica is online", || server.info("slave0").contains("online"));

    let tokens = [token!("sid": "a"), signer.token(json!({"sid": "b"})), forged(&token!())];
    for token in &tokens {
        for command in ["CHECK", "EXPLAIN", "CONSUME", "CONSUME", "ISREVOKED", "REVOKE", "LOGOUT"] {
            ask!(server, "JWT.{command} {token}");
            ask!(server, "JWT.{command} {token} {token}");
            server.pipeline(["MULTI".into(), format!("JWT.{command} {token}"), "EXEC".into()]);
            // Backwards, since a script's own arguments are logged with it.
            let script = "return redis.pcall(ARGV[1], string.reverse(ARGV[2]))";
            let backwards: String = token.chars().rev().collect();
            server.call(&["EVAL", script, "0", &format!("JWT.{command}"), &backwards]);
        }
    }
    server.ask("JWT.BUMPVER THE-END");

    let mut places =
        vec![server.log(), aof(&server), monitor(), replica(), server.ask("SLOWLOG GET -1")];
    for traffic in &places[1..] {
        assert_has!(traffic, "THE-END");
    }
    let reports = [
        "INFO everything",
        "CONFIG GET *",
        "COMMANDLOG GET -1 large-request",
        "COMMANDLOG GET -1 large-reply",
    ];
    places.extend(reports.map(|command| server.ask(command)));
    for (n, place) in places.iter().enumerate() {
        assert!(!place.contains(SECRET), "place {n}");
        for token in &tokens {
            let (header, signature) =
                (token.split('.').next().unwrap(), token.rsplit('.').next().unwrap());
            assert!(!place.contains(header) && !place.contains(signature), "place {n}: {place}");
        }
    }
}
