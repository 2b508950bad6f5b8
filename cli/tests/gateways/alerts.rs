//! alerts.yml, in a Prometheus that scrapes the service.

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::Value;
use testkit::*;

use crate::example::{self, Running};

struct Prometheus {
    _running: Running,
    port: u16,
}

impl Prometheus {
    /// It scrapes often, and alerts do not wait.
    fn scraping(service: &Service) -> Self {
        example::copy_to(service.folder(), |text| {
            let text = text.replace(":8480", &format!(":{}", service.port));
            text.replace("_interval: 15s", "_interval: 1s").replace(" for: ", " # for: ")
        });
        let port = free_port();
        let address = format!("--web.listen-address=127.0.0.1:{port}");
        let command =
            ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data", &address];
        Self { _running: Running::start(service.folder(), &command, port), port }
    }

    /// `null` until it is ready. HTTP/1.0 keeps the body in one piece.
    fn ask(&self, target: &str) -> Value {
        let (mut stream, mut answer) =
            (TcpStream::connect(("127.0.0.1", self.port)).unwrap(), String::new());
        write!(stream, "GET /api/v1/{target} HTTP/1.0\r\n\r\n").unwrap();
        stream.read_to_string(&mut answer).unwrap();
        serde_json::from_str(answer.split_once("\r\n\r\n").unwrap().1).unwrap_or_default()
    }

    fn await_scrapes(&self) {
        let query = "query?query=count_over_time(up[1m])>2";
        eventually("it has scraped", || self.ask(query)["data"]["result"][0].is_object());
    }

    fn firing(&self) -> BTreeSet<String> {
        let answer = self.ask("alerts");
        let name = |alert: &Value| {
            let summary = alert["annotations"]["summary"].as_str().unwrap();
            assert!(!summary.contains('<') && !summary.starts_with(' '), "{summary}");
            alert["labels"]["alertname"].as_str().unwrap().to_owned()
        };
        answer["data"]["alerts"].as_array().unwrap().iter().map(name).collect()
    }
}

fn with_keys_from(issuer: &Issuer) -> Setup {
    Setup::hs256().tcp().line(&format!("jwt.jwks-url {}", issuer.url()))
}

#[test]
fn every_metric_that_is_named_exists() {
    let issuer = Issuer::http(Answer::keys(&[&Signer::new("ES256")]));
    let server = with_keys_from(&issuer).start();
    let service = Service::on(&server.url());
    service.status(&token!());
    let metrics = service.get("/metrics", &[]).body;
    for text in [&example::read("alerts.yml"), include_str!("../../../docs/gateways.md")] {
        let words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        let names: Vec<_> = words.filter(|word| word.starts_with("redis_jwt_")).collect();
        assert!(names.len() > 5);
        names.iter().for_each(|name| assert_has!(metrics, format!("# TYPE {name} ")));
    }
}

#[test]
fn each_alert_is_quiet_until_its_trouble_comes() {
    let issuer = Issuer::http(Answer::keys(&[&Signer::new("ES256")]));
    let primary = with_keys_from(&issuer).start();
    let follow = format!("replicaof 127.0.0.1 {}", primary.port());
    let mut replicas = [(); 3].map(|()| with_keys_from(&issuer).line(&follow).start());
    await_replicas(&primary, replicas.len());
    for replica in &replicas {
        replica.await_info("jwt_keys", "2");
    }
    primary.await_info("jwt_keys", "2");
    let arguments = ["--redis", &primary.url(), "--max-connections", "8", "--config", "own.toml"];
    let mut service = Service::start(&arguments, &[("own.toml", "[policy.default]\n[policy.b]")]);
    let prometheus = Prometheus::scraping(&service);
    let revoke = || service.post("/revoke", &[], &format!("token={}", token!())).status;
    assert_eq!([service.status(&token!()), service.check("b", "junk").status], [200, 401]);
    assert_eq!(revoke(), 200);
    prometheus.await_scrapes();
    assert_eq!(prometheus.firing(), BTreeSet::new());

    assert_eq!(service.post("/logout", &[], "logout_token=junk").status, 400);
    (0..50).for_each(|_| assert_eq!(service.check("b", "junk").status, 401));
    std::fs::write(service.folder().join("own.toml"), "").unwrap();
    signal(service.pid(), "HUP");
    primary.ok("CONFIG SET jwt.audit-retention 60 jwt.max-entries 1");
    assert_eq!(revoke(), 503);
    primary.ok("SET jwt-audit no-stream");
    primary.ok("CONFIG SET jwt.when-full evict");
    eventually("an entry is dropped", || revoke() == 200 && primary.count("jwt_evictions") > 0);
    issuer.answer(Answer::Status(500));
    primary.ok("JWT.RELOAD");
    replicas[0].write("secret", "");
    replicas[0].ask("JWT.RELOAD");
    replicas[1].ok("ACL SETUSER default -info");
    replicas[2].kill();
    eventually("a write is unconfirmed", || {
        ask!(primary, "JWT.BUMPVER bob").starts_with("JWTUNCONFIRMED")
    });
    let logout = token!("iss": "sso", "aud": "web", "exp": now() + 2,
        "events": {"http://schemas.openid.net/event/backchannel-logout": {}});
    primary.ok("CONFIG SET jwt.logout-audience web");
    primary.ok("ACL SETUSER default -jwt.logout");
    assert_eq!(service.post("/logout", &[], &format!("logout_token={logout}")).status, 503);
    let state_file = primary.folder().join(format!("jwt-dump.rdb-{}.state", primary.port()));
    std::fs::remove_file(&state_file).unwrap();
    std::fs::create_dir(&state_file).unwrap();
    primary.ok("SAVE");
    primary.ok("FLUSHALL");
    primary.ok("CONFIG SET maxmemory 1gb maxmemory-policy allkeys-lru");
    assert_eq!(service.status(&token!()), 503);
    let crowd = [(); 9].map(|()| service.connect());
    service.await_log("--max-connections is reached");
    drop(crowd);

    let rules = example::read("alerts.yml");
    let names = rules.lines().filter_map(|line| line.trim().strip_prefix("- alert: "));
    for name in names.filter(|name| *name != "RedisJwtServiceDown") {
        eventually(name, || prometheus.firing().contains(name));
    }
    signal(service.pid(), "TERM");
    service.await_exit();
    eventually("it is missed", || prometheus.firing().contains("RedisJwtServiceDown"));
}
