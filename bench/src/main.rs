//! Measures the module beside its peers. Progress goes to stderr, and Markdown to stdout.
//!
//! The arguments name the parts to run. Without any, all run.

mod baseline;
mod blocks;
mod chart;
mod checks;
mod demands;
mod floods;
mod gateway;
mod lists;
mod load;
mod losses;
mod proofs;
mod report;
mod revocations;
mod rounds;
mod scale;
mod servers;
mod signatures;
mod stored;
mod sweeps;
mod tax;
mod tokens;
mod workers;

use std::{env, process};

use report::Targets;

type Part = fn(&mut Targets);

const PARTS: &[(&str, Part)] = &[
    ("checks", checks::run),
    ("stored", stored::run),
    ("demands", demands::run),
    ("lists", lists::run),
    ("blocks", blocks::run),
    ("revocations", revocations::run),
    ("losses", losses::run),
    ("sweeps", sweeps::run),
    ("proofs", proofs::run),
    ("baseline", baseline::run),
    ("signatures", signatures::run),
    ("scale", scale::run),
    ("workers", workers::run),
    ("tax", tax::run),
    ("gateway", gateway::run),
    ("floods", floods::run),
];

fn main() {
    let wanted: Vec<_> = env::args().skip(1).collect();
    let names: Vec<_> = PARTS.iter().map(|(name, _)| *name).collect();
    if !wanted.iter().all(|name| names.contains(&name.as_str())) {
        eprintln!("The parts are: {}", names.join(", "));
        process::exit(2);
    }
    println!("{}", servers::description());
    let mut targets = Targets::default();
    for (name, run) in PARTS {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            run(&mut targets);
        }
    }
    targets.print();
}
