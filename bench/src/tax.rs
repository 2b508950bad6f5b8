//! What the module's key events cost commands that have nothing to do with it.

use testkit::Setup;

use crate::load::{Exchange, Load, PIPELINE};
use crate::report::{Targets, progress};
use crate::rounds::{CPU, Contender, Sample, compete};

const KEYS: usize = 50_000;

pub fn run(targets: &mut Targets) {
    progress("setting keys with and without the module");
    let both = [Setup::without_module(), Setup::hs256()].map(|setup| setup.tcp().start());
    let cases = [
        ("`SET` of an existing key", "SET # value", "+OK\r\n", false),
        ("`SET` of a new key", "SET # value", "+OK\r\n", true),
        ("`SET ... EX` of an existing key", "SET # value EX 3600", "+OK\r\n", false),
        ("`HSET` of a new key", "HSET # field value", ":1\r\n", true),
        ("`HSET` of an existing key", "HSET # field value", ":0\r\n", false),
    ];
    for (what, command, reply, starts_empty) in cases {
        let write = |n| {
            let command = command.replace('#', &format!("user:{n}"));
            Exchange::new(&command.split(' ').collect::<Vec<_>>(), reply)
        };
        let commands: Vec<_> = (0..KEYS).map(write).collect();
        let contenders = both.each_ref().map(|server| -> Contender {
            let mut load = Load::new(server, &commands, PIPELINE);
            Box::new(move || {
                if starts_empty {
                    server.ok("FLUSHALL SYNC");
                }
                Sample::take(server, || load.run_once())
            })
        });
        let [without, with] = compete(31, contenders);
        let what = format!("{what}, to a server without the module");
        targets.at_most(&what, with.ratio(CPU, &[&without]), 1.25, "×");
    }
}
