//! The module's own file, when it is damaged, missing, shared or cannot be written.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use testkit::*;

use super::*;
use crate::persistence::durable;

fn state_file(server: &Server) -> PathBuf {
    server.folder().join(format!("jwt-dump.rdb-{}.state", server.port()))
}

/// Permissions would not stop root. A folder in the place of the file's draft stops anybody.
fn obstacle(server: &Server) -> PathBuf {
    state_file(server).with_extension("new")
}

const DAMAGES: [fn(Vec<u8>) -> Vec<u8>; 4] = [
    |_| Vec::new(),
    |bytes| vec![0; bytes.len()],
    |bytes| bytes[..bytes.len() - 9].into(),
    |bytes| [&bytes, &b"\xff\xfe{\n"[..]].concat(),
];

#[test]
fn a_damaged_one_makes_a_start_from_a_snapshot_a_loss() {
    for damage in DAMAGES {
        let mut server = stock().tcp().start();
        let token = revoked_on(&server);
        server.stop();
        fs::write(state_file(&server), damage(fs::read(state_file(&server)).unwrap())).unwrap();
        server.restart();
        assert_has!(server.log(), "state file is damaged");
        assert_lost(&server, &earlier_token(), "restart");
        assert_eq!(server.ask("JWT.ADOPT *"), "1");
        restart_cleanly(&mut server);
        assert_nothing_lost(&server, &[&token]);
    }
}

#[test]
fn a_missing_one_makes_a_start_from_a_snapshot_a_loss() {
    let mut server = stock().tcp().start();
    revoked_on(&server);
    server.ok("SAVE");
    let token = revoked_on(&server);
    fs::remove_file(state_file(&server)).unwrap();
    server.restart();
    assert_has!(server.log(), "state file is missing");
    assert_lost(&server, &token, "restart");
}

#[test]
fn a_start_from_an_aof_needs_none() {
    let faults: [fn(&Server) -> std::io::Result<()>; 3] = [
        |server| fs::remove_file(state_file(server)),
        |server| fs::write(state_file(server), "junk"),
        |server| fs::create_dir(obstacle(server)),
    ];
    for fault in faults {
        let mut server = durable().tcp().start();
        let first = revoked_on(&server);
        fault(&server).unwrap();
        server.restart();
        let second = revoked_on(&server);
        server.restart();
        assert_nothing_lost(&server, &[&first, &second]);
    }
}

#[test]
fn where_it_cannot_be_written_a_start_without_an_aof_is_a_loss() {
    let mut server = stock().tcp().start();
    server.stop();
    fs::create_dir(obstacle(&server)).unwrap();
    server.restart();
    assert_eq!(server.info("jwt_state_file"), "failed");
    assert_has!(server.log(), "cannot write jwt-dump.rdb-");
    assert_lost(&server, &earlier_token(), "restart");
    assert_eq!(server.ask("JWT.ADOPT *"), "1");
    let token = revoked_on(&server);
    assert_eq!(server.ask("JWT.BAN bob"), "1");

    // The file of the first run must not vouch for this one.
    server.kill();
    fs::remove_dir(obstacle(&server)).unwrap();
    server.restart();
    assert_lost(&server, &token, "restart");
}

#[test]
fn a_failure_while_the_server_runs_is_logged_once_and_heals() {
    let mut server = stock().tcp().start();
    let first = revoked_on(&server);
    fs::create_dir(obstacle(&server)).unwrap();
    server.ok("SAVE");
    assert_eq!(server.info("jwt_state_file"), "failed");
    let second = revoked_on(&server);
    fs::remove_dir(obstacle(&server)).unwrap();
    server.await_info("jwt_state_file", "ok");
    assert_eq!(server.log().matches("cannot write").count(), 1);
    restart_cleanly(&mut server);
    assert_nothing_lost(&server, &[&first, &second]);
}

#[test]
fn a_crash_while_it_cannot_be_written_is_a_loss() {
    let mut server = stock().tcp().start();
    assert_eq!(server.info("jwt_state_file"), "ok");
    fs::create_dir(obstacle(&server)).unwrap();
    server.ok("SAVE");
    let token = revoked_on(&server);
    server.kill();
    fs::remove_dir(obstacle(&server)).unwrap();
    server.restart();
    assert_lost(&server, &token, "restart");
}

#[test]
fn it_is_private_and_holds_no_token() {
    let server = stock().tcp().start();
    let token = revoked_on(&server);
    server.ask("JWT.BAN alice REASON confidential");
    let text = fs::read_to_string(state_file(&server)).unwrap();
    assert!(token.split('.').chain(["confidential"]).all(|part| !text.contains(part)), "{text}");
    assert_eq!(fs::metadata(state_file(&server)).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn servers_that_share_a_folder_keep_their_stories_apart() {
    let mut first = stock().tcp().start();
    let mut second = stock().tcp().line("dbfilename second.rdb").start();
    let [shared, own] = [&first, &second].map(|server| server.folder().display());
    second.configure(&format!("dir {shared}\nunixsocket {own}/socket\nlogfile {own}/log"));
    second.restart();
    let token = revoked_on(&first);
    first.ask("JWT.BAN bob");
    second.restart();
    assert_nothing_lost(&second, &[]);
    assert_eq!(second.ask("JWT.ISBANNED bob"), "0");
    first.restart();
    assert_lost(&first, &token, "restart");
}

#[test]
fn it_follows_a_new_name_of_the_dump() {
    let mut server = stock().line("enable-protected-configs yes").start();
    let first = revoked_on(&server);
    server.ok("CONFIG SET dbfilename other.rdb");
    server.ok("CONFIG REWRITE");
    restart_cleanly(&mut server);
    assert_nothing_lost(&server, &[&first]);
    let second = revoked_on(&server);
    server.restart();
    assert_lost(&server, &second, "restart");
}

#[test]
fn a_clean_restart_on_another_port_logs_nobody_out() {
    let mut server = stock().tcp().start();
    let token = revoked_on(&server);
    server.configure(&format!("port {}", free_port()));
    restart_cleanly(&mut server);
    assert_nothing_lost(&server, &[&token]);
}

/// The file of the first port knows nothing of the run on the second.
#[test]
fn a_crash_is_noticed_after_a_return_to_an_earlier_port() {
    let mut server = stock().tcp().start();
    revoked_on(&server);
    server.configure(&format!("port {}", free_port()));
    restart_cleanly(&mut server);
    let token = revoked_on(&server);
    server.configure(&format!("port {}", server.port()));
    server.restart();
    assert_lost(&server, &token, "restart");
}
