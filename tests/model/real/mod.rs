//! The same steps on a real server. A cluster is one node.

mod wire;

use std::collections::BTreeMap;
use std::mem::replace;
use std::thread::sleep;
use std::time::Duration;

use testkit::*;
use wire::option;

use super::step::{Command, Incident};
use super::system::System;
use super::world::{KEY_FILES, REALMS_FILES, SLOTS, World, realms_in, signer};

pub struct Real {
    server: Server,
    subscriber: Client,
    world: World,
    db: u8,
}

fn realms_file(world: World, file: &str) -> String {
    let realm = |&name| (name, BTreeMap::from_iter(world.settings_of(name)));
    json!(realms_in(file).iter().map(realm).collect::<BTreeMap<_, _>>()).to_string()
}

impl Real {
    pub fn new(world: World) -> Self {
        let mut setup = Setup::without_keys().line("appendonly yes\nappendfsync no\nhz 500");
        setup = setup.line("cluster-require-full-coverage no");
        for (name, value) in
            [("realms-file", REALMS_FILES[0])].iter().chain(&world.settings_of("default"))
        {
            setup = setup.line(&format!("jwt.{name} {value}"));
        }
        for (keys, realms) in KEY_FILES.into_iter().zip(REALMS_FILES) {
            setup =
                setup.file(keys, signer(keys).key_file()).file(realms, realms_file(world, realms));
        }
        let server = if world.is_cluster { setup.cluster_node() } else { setup }.start();
        if world.is_cluster {
            SLOTS.iter().for_each(|slot| server.ok(&format!("CLUSTER ADDSLOTS {slot}")));
            eventually("the cluster is up", || server.ask("CLUSTER INFO").contains("state:ok"));
        }
        Self { subscriber: server.subscribe(), server, world, db: 0 }
    }

    /// A timer writes a loss, a slice each millisecond. None may be taken for the next step's work.
    fn await_ledgers(&self) {
        let after_a_slice = || {
            sleep(Duration::from_millis(2));
            // The server runs its due timers after this command, and before the next.
            self.server.ask("PING");
            self.data_stamp()
        };
        let mut last = self.data_stamp();
        eventually("the data rests", || replace(&mut last, after_a_slice()) == last);
    }
}

impl System for Real {
    fn world(&self) -> World {
        self.world
    }

    fn now(&self) -> i64 {
        now_millis()
    }

    fn send(&self, command: &Command) -> String {
        wire::words(command, self.server.value(&wire::line(command)))
    }

    fn happen(&mut self, incident: &Incident) {
        let command = match incident {
            Incident::Set { name, ends } => format!("SET {name} foreign{}", option("PXAT", *ends)),
            Incident::Expire { name, ends } => format!("PEXPIREAT {name} {ends}"),
            Incident::Delete(name) => format!("DEL {name}"),
            Incident::Rename(from, _) if ask!(self.server, "EXISTS {from}") == "0" => return,
            Incident::Rename(from, to) => format!("RENAME {from} {to}"),
            Incident::MoveToOtherDb(name) => format!("MOVE {name} {}", 1 - self.db),
            Incident::SelectOtherDb => {
                self.db = 1 - self.db;
                "PING".into()
            }
            Incident::SwapDbs => "SWAPDB 0 1".into(),
            Incident::FlushDb => "FLUSHDB".into(),
            Incident::Configure(name, value) => format!("CONFIG SET jwt.{name} {value}"),
            Incident::EvictingPolicy(true) => {
                "CONFIG SET maxmemory 1gb maxmemory-policy allkeys-lru".into()
            }
            Incident::EvictingPolicy(false) => {
                "CONFIG SET maxmemory 0 maxmemory-policy noeviction".into()
            }
            Incident::Reload => "JWT.RELOAD".into(),
            Incident::Rebuild => "JWT.REBUILD".into(),
            Incident::Scan { keys } if *keys > 5 => return,
            Incident::Scan { .. } => return self.server.await_scan(),
            // A cluster node that restarts serves nobody for two seconds.
            Incident::Restart if self.world.is_cluster => "DEBUG LOADAOF".into(),
            Incident::Restart => {
                // Such a server writes a MOVE into the AOF under the wrong database.
                if self.server.log().contains("replicate MOVE") {
                    assert_has!(self.server.ask("BGREWRITEAOF"), "started");
                    self.server.await_info("aof_rewrite_in_progress", "0");
                }
                self.server.ok("CONFIG REWRITE");
                self.server.restart();
                self.subscriber = self.server.subscribe();
                "PING".into()
            }
            Incident::Wait { .. } => unreachable!("that needs a hand-set clock"),
        };
        assert_ne!(self.server.word(&command), "ERR", "{command}");
        // Every time, since Valkey can leave the client on another database after MOVE.
        self.server.ok(&format!("SELECT {}", self.db));
        self.await_ledgers();
    }

    /// The answer to a `PING` comes behind all that was published before it.
    fn published(&mut self) -> Vec<serde_json::Value> {
        self.subscriber.send(["PING"]);
        let next = || self.subscriber.receive().into_sequence().unwrap().get(2).map(shown);
        std::iter::from_fn(next).map(|event| event.parse().unwrap()).collect()
    }

    fn data_stamp(&self) -> String {
        self.server.ask("DEBUG DIGEST")
    }

    fn keys(&self) -> Vec<String> {
        self.server.keys()
    }

    fn entries(&mut self) -> usize {
        self.server.ok("JWT.REBUILD");
        self.server.await_scan();
        self.server.count("jwt_entries") as usize
    }
}
