//! `JWT.CHECK` beside its peers: by algorithm, cache and filter, pipelined and not.

use std::fs;

use testkit::{Server, Signer};

use crate::chart::{self, Bar};
use crate::load::{Exchange, Load, PIPELINE, bulk};
use crate::report::{Targets, print_table, progress, rounded};
use crate::rounds::{CPU, Figure, Series, compete, sending};
use crate::servers::{self, MILLION};
use crate::signatures;
use crate::tokens::{self, Token};

const CHART: &str = "target/performance.svg";
const LUA_BLACKLIST: &str =
    "if redis.call('EXISTS', KEYS[1]) == 1 then return -1 end return redis.call('GET', KEYS[2])";

struct Servers {
    usual: Server,
    unfiltered: Server,
    cold: Server,
    cold_unfiltered: Server,
}

struct Results {
    floor: Series,
    get: Series,
    lua: Series,
    cached: Series,
    cached_amid_writes: Series,
    cached_unfiltered: Series,
    cold: Series,
    cold_unfiltered: Series,
    signature: Series,
}

pub fn run(targets: &mut Targets) {
    progress("storing a million revocations on each of four servers");
    let start = |settings| servers::with_revocations(MILLION, settings);
    let servers = Servers {
        usual: start(""),
        unfiltered: start("bloom-capacity 0"),
        cold: start("cache-size 0"),
        cold_unfiltered: start("cache-size 0 bloom-capacity 0"),
    };
    let (mut pipelined, mut single, mut bars) = (Vec::new(), Vec::new(), Vec::new());
    for algorithm in ["HS256", "RS256", "ES256", "EdDSA"] {
        progress(&format!("checking {algorithm}"));
        let signer = Signer::new(algorithm);
        let tokens = tokens::issue(&signer, tokens::COUNT);
        servers.prepare(&signer, &tokens);
        let label = format!("{algorithm}, {} bytes", tokens[0].text.len());
        let results = servers.measure(&signer, &tokens, PIPELINE, 21);
        results.judge(algorithm, targets);
        pipelined.extend(results.rows(&label));
        bars.extend(results.bars(algorithm));
        single.extend(servers.measure(&signer, &tokens, 1, 7).rows(&label));
    }
    let header = ["Tokens", "Command", "CPU, µs", "Thousands a second", "p50, µs", "p99, µs"];
    print_table(&format!("Pipelines of {PIPELINE}"), &header, &pipelined);
    print_table("One command at a time", &header, &single);
    fs::write(CHART, chart::draw("Server CPU per pipelined command", bars)).unwrap();
    progress(&format!("drew {CHART}"));
}

impl Servers {
    fn prepare(&self, signer: &Signer, tokens: &[Token]) {
        for server in [&self.usual, &self.unfiltered, &self.cold, &self.cold_unfiltered] {
            servers::trust(server, signer);
        }
        for server in [&self.usual, &self.unfiltered] {
            // The last algorithm's tokens would have to be pushed out first.
            server.ok("CONFIG SET jwt.cache-size 0");
            server.ok("CONFIG SET jwt.cache-size 64mb");
            Load::new(server, &tokens::checks(tokens), PIPELINE).run_once();
        }
        let for_peers = |token: &Token| {
            let (session, version) = (session_key(token), version_key(token));
            Exchange::new(&["MSET", &session, &token.payload, &version, "0"], "+OK\r\n")
        };
        Load::new(&self.usual, &tokens.iter().map(for_peers).collect::<Vec<_>>(), PIPELINE)
            .run_once();
    }

    fn measure(&self, signer: &Signer, tokens: &[Token], depth: usize, rounds: usize) -> Results {
        let script = self.usual.call(&["SCRIPT", "LOAD", LUA_BLACKLIST]);
        let get =
            |token: &Token| Exchange::new(&["GET", &session_key(token)], &bulk(&token.payload));
        let lua = |token: &Token| {
            let (entry, version) = (format!("jwt-blacklist:{}", token.id), version_key(token));
            Exchange::new(&["EVALSHA", &script, "2", &entry, &version], &bulk("0"))
        };
        let checks = tokens::checks(tokens);
        // After any key event, each cached token has to ask whether it was one of its own keys.
        let write = [
            Exchange::new(&["SET", "jwt-session:new", "1"], "+OK\r\n"),
            Exchange::new(&["DEL", "jwt-session:new"], ":1\r\n"),
        ];
        let misses = self.usual.count("jwt_cache_misses");
        let contenders = [
            sending(&self.usual, &tokens.iter().map(get).collect::<Vec<_>>(), depth),
            sending(&self.usual, &tokens.iter().map(lua).collect::<Vec<_>>(), depth),
            sending(&self.usual, &[&write[..], &checks[2..]].concat(), depth),
            sending(&self.usual, &checks, depth),
            sending(&self.usual, &tokens::floor(tokens), depth),
            sending(&self.unfiltered, &checks, depth),
            sending(&self.cold_unfiltered, &checks, depth),
            sending(&self.cold, &checks, depth),
            signatures::direct(signer, tokens),
        ];
        let [get, lua, amid_writes, cached, floor, unfiltered, cold_unfiltered, cold, signature] =
            compete(rounds, contenders);
        assert_eq!(self.usual.count("jwt_cache_misses"), misses, "all tokens were cached");
        self.usual.ask("DEL jwt-session:new");
        Results {
            floor,
            get,
            lua,
            cached,
            cached_amid_writes: amid_writes,
            cached_unfiltered: unfiltered,
            cold,
            cold_unfiltered,
            signature,
        }
    }
}

fn session_key(token: &Token) -> String {
    format!("session:{}", token.session)
}

fn version_key(token: &Token) -> String {
    format!("version:{}", token.subject)
}

impl Results {
    fn rows(&self, label: &str) -> [Vec<String>; 8] {
        let figures: [Figure; 4] = [CPU, |s| s.per_second / 1000.0, |s| s.p50, |s| s.p99];
        let mut label = Some(label);
        [
            ("the floor", &self.floor),
            ("`GET` of the claims", &self.get),
            ("Lua blacklist", &self.lua),
            ("**cached**", &self.cached),
            ("cached, amid revocations", &self.cached_amid_writes),
            ("cached, filter off", &self.cached_unfiltered),
            ("cold", &self.cold),
            ("cold, filter off", &self.cold_unfiltered),
        ]
        .map(|(name, series)| {
            let cells = figures.map(|figure| {
                let ratio = series.ratio(figure, &[&self.floor]);
                format!("{} ({}×)", rounded(series.median(figure)), rounded(ratio))
            });
            [&[label.take().unwrap_or_default().into(), name.into()], &cells[..]].concat()
        })
    }

    fn judge(&self, algorithm: &str, targets: &mut Targets) {
        let mut hold = |what: &str, series: &Series, peers: &[&Series], limit| {
            targets.at_most(&format!("{algorithm}, {what}"), series.ratio(CPU, peers), limit, "×");
        };
        hold("cached, to the floor", &self.cached, &[&self.floor], 1.05);
        hold(
            "cached, amid revocations, to the floor",
            &self.cached_amid_writes,
            &[&self.floor],
            1.3,
        );
        hold("cached, to Lua", &self.cached, &[&self.lua], 0.6);
        if algorithm == "HS256" {
            let share = rounded(self.signature.ratio(CPU, &[&self.floor]));
            hold(
                &format!("cold, to the floor (the bare HMAC is {share}× of it)"),
                &self.cold,
                &[&self.floor],
                3.2,
            );
            hold("cold, to Lua", &self.cold, &[&self.lua], 0.9);
        } else {
            let signature = rounded(self.signature.median(CPU));
            let what = format!("cold, to the floor plus the bare signature ({signature} µs)");
            hold(&what, &self.cold, &[&self.floor, &self.signature], 1.1);
        }
    }

    fn bars(&self, algorithm: &str) -> Vec<Bar> {
        let bar = |label: &str, series: &Series, is_peer| Bar {
            label: label.into(),
            micros: series.median(CPU),
            is_peer,
        };
        let mut bars = vec![bar(&format!("JWT.CHECK, {algorithm}, cached"), &self.cached, false)];
        match algorithm {
            "HS256" => bars.extend([
                bar("JWT.CHECK, HS256, cache off", &self.cold, false),
                bar("EXISTS of an HS256 token", &self.floor, true),
                bar("GET of the claims", &self.get, true),
                bar("Lua blacklist, verifying nothing", &self.lua, true),
            ]),
            "RS256" => bars.push(bar("EXISTS of an RS256 token", &self.floor, true)),
            _ => {}
        }
        bars
    }
}
