//! Contenders take short turns, round after round, so that a noisy moment hits all of them alike.

use std::time::{Duration, Instant};

use testkit::Server;

use crate::load::{Exchange, Load, Run};

pub const TURN: Duration = Duration::from_millis(60);

/// One turn. Times are microseconds, and CPU time is per command.
#[derive(Clone, Copy, Default)]
pub struct Sample {
    pub cpu: f64,
    pub main_thread_cpu: f64,
    pub per_second: f64,
    pub p50: f64,
    pub p99: f64,
}

pub type Figure = fn(&Sample) -> f64;
pub const CPU: Figure = |sample| sample.cpu;

impl Sample {
    pub fn take(server: &Server, run: impl FnOnce() -> Run) -> Self {
        let (before, start) = (cpu_micros(server), Instant::now());
        let Run { commands, mut latencies } = run();
        let (elapsed, after) = (start.elapsed(), cpu_micros(server));
        let [cpu, main_thread_cpu] = [0, 1].map(|n| (after[n] - before[n]) / commands as f64);
        Self {
            cpu,
            main_thread_cpu,
            per_second: commands as f64 / elapsed.as_secs_f64(),
            p50: quantile(&mut latencies, 0.5),
            p99: quantile(&mut latencies, 0.99),
        }
    }
}

/// Of the whole process, and of its main thread.
fn cpu_micros(server: &Server) -> [f64; 2] {
    let info = server.ask("INFO cpu");
    let seconds = |field: String| -> f64 {
        let value = info.lines().find_map(|line| line.strip_prefix(&field));
        value.expect("INFO has the field").parse().unwrap()
    };
    ["", "_main_thread"].map(|of| {
        (seconds(format!("used_cpu_sys{of}:")) + seconds(format!("used_cpu_user{of}:"))) * 1e6
    })
}

pub fn quantile(values: &mut [f64], share: f64) -> f64 {
    let rank = ((values.len() - 1) as f64 * share).round() as usize;
    *values.select_nth_unstable_by(rank, f64::total_cmp).1
}

pub type Contender<'a> = Box<dyn FnMut() -> Sample + 'a>;

/// Sends the commands for one [`TURN`] at a time.
pub fn sending<'a>(server: &'a Server, commands: &[Exchange], depth: usize) -> Contender<'a> {
    let mut load = Load::new(server, commands, depth);
    Box::new(move || Sample::take(server, || load.run_for(TURN)))
}

/// One contender's turns.
#[derive(Clone, Default)]
pub struct Series(Vec<Sample>);

impl Series {
    pub fn median(&self, figure: Figure) -> f64 {
        quantile(&mut self.0.iter().map(figure).collect::<Vec<_>>(), 0.5)
    }

    /// To the sum of the peers: the median of each round's own ratio.
    pub fn ratio(&self, figure: Figure, peers: &[&Series]) -> f64 {
        let in_round = |(round, sample)| {
            figure(sample) / peers.iter().map(|peer| figure(&peer.0[round])).sum::<f64>()
        };
        quantile(&mut self.0.iter().enumerate().map(in_round).collect::<Vec<_>>(), 0.5)
    }
}

/// A first round warms up, and does not count.
pub fn compete<const N: usize>(rounds: usize, mut contenders: [Contender; N]) -> [Series; N] {
    let mut all = [(); N].map(|()| Series::default());
    for round in 0..=rounds {
        for (contender, series) in contenders.iter_mut().zip(&mut all) {
            series.0.extend(Some(contender()).filter(|_| round > 0));
        }
    }
    all
}
