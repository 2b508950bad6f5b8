//! The users and the categories in `docs/operations.md`.

use testkit::*;

use super::{blocks, read};

const COMMANDS: usize = 28;

fn logged_in(server: &Server, user: &str) -> Client {
    let client = server.connect();
    client.ok(&format!("AUTH {user} {user}-password"));
    client
}

/// The module's commands that the user may run, each tried with arguments of the right number.
fn allowed(server: &Server, user: &str) -> String {
    let client = logged_in(server, user);
    let names = server.ask("COMMAND LIST FILTERBY MODULE jwt");
    let mut allowed: Vec<_> = names.split(' ').collect();
    allowed.retain(|name| {
        let arity = ask!(server, "COMMAND INFO {name}").split(' ').nth(1).unwrap().parse::<i32>();
        let operands = " 1".repeat(arity.unwrap().unsigned_abs() as usize - 1);
        client.word(&format!("{name}{operands}")) != "NOPERM"
    });
    allowed.sort();
    allowed.join(" ").replace("jwt.", "")
}

fn each_user_can_do_its_part_and_no_more(server: &Server) {
    let [gateway, application] = ["gateway", "application"].map(|user| logged_in(server, user));
    assert_eq!(allowed(server, "gateway"), "check health prove");
    assert_eq!(
        allowed(server, "application"),
        "check consume getver health isbanned isrevoked logout prove revoke sessions startsession"
    );
    assert_eq!(
        allowed(server, "support"),
        "ban bumpver endothers endsession explain forget history isbanned sessions unban"
    );
    assert_eq!(
        allowed(server, "operator"),
        "adopt ban block blocks bumpver endsession explain health reload revoke revokeall revokeid \
         sessions setver unban unblock"
    );
    assert_eq!(allowed(server, "administrator").split(' ').count(), COMMANDS);

    let subscriber = logged_in(server, "gateway");
    assert_eq!(subscriber.ask("SUBSCRIBE jwt-events"), "subscribe jwt-events 1");
    let token = format!("{{alice}}{}", token!("jti": "t1"));
    assert_eq!(gateway.status(&token), "valid");
    assert_eq!(ask!(application, "JWT.REVOKE {token}"), "1");
    assert_eq!(subscriber.event()["id"], "t1");
    for command in
        ["DEL jwt-blacklist:t1", "FLUSHALL", "CONFIG SET jwt.id-claim x", "PUBLISH jwt-events x"]
    {
        assert_eq!([gateway.word(command), application.word(command)], ["NOPERM"; 2]);
    }
    assert_eq!(gateway.status(&token), "revoked");
    assert_eq!(server.ask("JWT.BAN alice"), "1");
    assert_eq!(application.ask("JWT.GETVER alice"), "1");
    assert_eq!(gateway.status(&token), "banned");
    assert_eq!(server.connect().status(&token), "NOAUTH");
}

fn with_the_documented_users(setup: Setup) -> Server {
    let page = read("docs/operations.md");
    let server = blocks(&page, "conf")[0].lines().fold(setup, Setup::line).start();
    server.ok("AUTH administrator administrator-password");
    server
}

#[test]
fn the_users_on_one_server() {
    each_user_can_do_its_part_and_no_more(&with_the_documented_users(Setup::hs256()));
}

#[test]
fn the_users_in_a_cluster() {
    let server = with_the_documented_users(Setup::hs256().cluster_node());
    server.ok("CLUSTER ADDSLOTSRANGE 0 16383");
    eventually("the cluster is up", || server.ask("CLUSTER INFO").contains("cluster_state:ok"));
    each_user_can_do_its_part_and_no_more(&server);
}

#[test]
fn commands_have_categories_where_the_server_allows() {
    let server = Setup::hs256().start();
    let given = |rules: &str| {
        server.ok(&format!("ACL SETUSER user reset on >user-password {rules}"));
        allowed(&server, "user")
    };
    if server.is_redis_before(7, 2) {
        assert_has!(given("+@all -@write"), "revoke");
        return;
    }
    assert_eq!(
        given("+@read"),
        "blocks check explain getver health history isbanned isrevoked sessions"
    );
    assert_eq!(
        given("+@write"),
        "adopt ban block bumpver consume endothers endsession forget logout prove revoke revokeall \
         revokeid setver startsession unban unblock"
    );
    assert_eq!([given("+@admin"), given("+@dangerous")], ["rebuild reload"; 2]);
    if server.is_redis_before(7, 4) {
        return assert_has!(server.ask("ACL CAT jwt"), "Unknown category");
    }
    assert_eq!(given("+@jwt").split(' ').count(), COMMANDS);
}
