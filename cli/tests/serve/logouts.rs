//! A provider's logout that Redis cannot take at once.

use testkit::*;

use super::ending::{log_out, logout_claims};

fn taking_logouts() -> Setup {
    Setup::hs256().tcp().line("jwt.logout-audience web")
}

fn logout(changes: serde_json::Value) -> String {
    token(merged(logout_claims("sso"), changes))
}

fn await_figure(service: &Service, figure: &str) {
    let line = format!("redis_jwt_http_logouts_{figure}\n");
    eventually(figure, || service.get("/metrics", &[]).body.contains(&line));
}

#[test]
fn it_is_applied_after_the_failover() {
    let [mut old, mut new] = replicated(taking_logouts);
    let sentinel = sentinel_of(&old);
    let service = Service::start(&["--redis", &sentinel.url(), "--sentinel", "main"], &[]);
    let (access, logout) = (token!("sid": "phone"), logout(json!({})));
    assert_eq!(service.status(&access), 200);

    old.kill();
    let forgery = Signer::with_secret("HS256", "another").token(logout_claims("sso"));
    assert_eq!([&logout, &logout, &forgery].map(|token| log_out(&service, token)), [503; 3]);
    assert_eq!(log_out(&service, &access), 400);
    await_figure(&service, "waiting 2");
    begin_failover(&sentinel);
    await_promotion(&sentinel, &mut new);
    service.await_log("a repeated logout was applied");
    assert_eq!(new.status(&access), "revoked");
    await_figure(&service, "waiting 0");
    await_figure(&service, "given_up_total 0");
}

#[test]
fn one_that_is_given_up_is_named() {
    let mut server = taking_logouts().start();
    let mut service = Service::on(&server.url());
    server.kill();
    let short_lived = logout(json!({"sub": "bob\nforged", "sid": "laptop", "exp": now() + 1}));
    assert_eq!([short_lived, logout(json!({}))].map(|token| log_out(&service, &token)), [503; 2]);
    service.await_log(r#"subject="bob\nforged" session="laptop" why="its token has expired"#);
    await_figure(&service, "given_up_total 1");

    signal(service.pid(), "TERM");
    assert!(service.await_exit().success());
    assert_has!(service.log(), r#"subject="alice" session="phone" why="the service is stopping""#);
}

#[test]
fn strangers_cannot_fill_the_memory_with_them() {
    let mut server = taking_logouts().start();
    let service = Service::on(&server.url());
    server.kill();
    let (large, mut sent) = (logout(json!({"pad": "x".repeat(90_000)})), 0);
    while !service.log().contains("too many logouts are waiting") {
        assert_eq!(log_out(&service, &format!("{large}{sent}")), 503);
        sent += 1;
        assert!(sent * large.len() < 64 << 20);
    }
}
