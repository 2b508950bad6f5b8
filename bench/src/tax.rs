//! What the module's key events cost commands that have nothing to do with it.

use testkit::Setup;

use crate::load::{Exchange, Load, PIPELINE};
use crate::report::{Targets, progress};
use crate::rounds::{CPU, Contender, Sample, compete};

const KEYS: usize = 50_000;

pub fn run(targets: &mut Targets) {
    progress("setting keys with and without the module");
    let both = [Setup::without_module(), Setup::hs256()].map(|setup| setup.tcp().start());
    let cases: [(_, &[&str], _); 3] = [
        ("`SET` of an existing key", &[], false),
        ("`SET` of a new key", &[], true),
        ("`SET ... EX` of an existing key", &["EX", "3600"], false),
    ];
    for (what, options, starts_empty) in cases {
        let set = |n| {
            let key = format!("user:{n}");
            Exchange::new(&[&["SET", &key, "a value"], options].concat(), "+OK\r\n")
        };
        let commands: Vec<_> = (0..KEYS).map(set).collect();
        let contenders = both.each_ref().map(|server| -> Contender {
            let mut load = Load::new(server, &commands, PIPELINE);
            Box::new(move || {
                if starts_empty {
                    server.ok("FLUSHALL SYNC");
                }
                Sample::take(server, || load.run_once())
            })
        });
        let [without, with] = compete(41, contenders);
        let what = format!("{what}, to a server without the module");
        targets.at_most(&what, with.ratio(CPU, &[&without]), 1.05, "×");
    }
}
