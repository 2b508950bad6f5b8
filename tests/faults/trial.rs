//! One seed's rounds. It keeps what a user would know: what was acknowledged, and what has happened.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use testkit::*;

use super::Counts;
use super::deployment::{Deployment, Fault, Persistence, TAGS, Topology};
use super::writer::{Revocation, new_subject, token_of};

/// What a client may hear in place of an acknowledgement, while servers come and go.
const REFUSALS: [&str; 7] =
    ["JWTUNCONFIRMED", "READONLY", "UNBLOCKED", "MOVED", "CLUSTERDOWN", "TRYAGAIN", "WAIT"];

pub struct Trial<'a> {
    deployment: Deployment,
    random: Rng,
    counts: &'a mut Counts,
    /// For the report of a failure.
    story: Vec<String>,
    acknowledged: Vec<Revocation>,
    /// Acknowledged bans that no flush has taken.
    banned: Vec<String>,
    /// Whether the data may hold a revocation or a loss, and whether the primary's snapshot may lack one.
    holds_any: bool,
    is_snapshot_behind: bool,
    /// Whether earlier tokens may be refused, until that is adopted.
    may_have_lost: bool,
}

impl<'a> Trial<'a> {
    pub fn new(
        topology: Topology,
        persistence: Persistence,
        seed: u64,
        counts: &'a mut Counts,
    ) -> Self {
        Self {
            deployment: Deployment::start(topology, persistence),
            random: Rng::with_seed(seed),
            counts,
            story: vec![format!("seed {seed}: {topology:?} with {persistence:?}")],
            acknowledged: Vec::new(),
            banned: Vec::new(),
            holds_any: false,
            is_snapshot_behind: false,
            may_have_lost: false,
        }
    }

    pub fn round(&mut self) {
        let fault = self.random.choice(self.deployment.faults()).unwrap();
        let writes = if self.random.u8(..3) == 0 { 0 } else { self.random.usize(2..40) };
        self.story.push(format!("{fault:?} amid {writes} writes"));
        self.counts.add(format!("{fault:?}"), 1);
        self.strike_amid(fault, writes);
        self.deployment.assign_roles();
        self.deployment.settle();
        self.note(fault, writes > 0);
        self.check();
        if self.may_have_lost && self.random.u8(..4) > 0 {
            self.adopt();
            self.check();
        }
    }

    fn strike_amid(&mut self, fault: Fault, writes: usize) {
        let revocations: Vec<_> = (0..writes).map(|_| Revocation::any(&mut self.random)).collect();
        let (before_fault, answered) = (self.random.usize(..=writes / 2), &AtomicUsize::new(0));
        let primary = self.deployment.primary();
        let must_wait_itself = self.deployment.nodes.len() > 1 && !primary.waits_for_replicas();
        let client = primary.connect();
        let answers = thread::scope(|scope| {
            let writer = scope.spawn(|| {
                let send = |revocation: &Revocation| {
                    // Spreads the writes over the time that a fault takes.
                    thread::sleep(Duration::from_micros(500));
                    let answer = revocation.send(&client, must_wait_itself);
                    answered.fetch_add(1, Relaxed);
                    answer.unwrap_or("hung up".into())
                };
                revocations.iter().map(send).collect::<Vec<_>>()
            });
            eventually("the first writes", || answered.load(Relaxed) >= before_fault);
            self.deployment.suffer(fault);
            writer.join().unwrap()
        });
        for (revocation, answer) in revocations.into_iter().zip(answers) {
            if answer == "acknowledged" {
                self.banned.extend(revocation.is_ban.then(|| revocation.subject.clone()));
                self.acknowledged.push(revocation);
            } else {
                assert!(answer == "hung up" || REFUSALS.contains(&&*answer), "{answer}");
            }
            self.counts.add(answer, 1);
        }
    }

    /// What the fault may have cost, by the manual.
    fn note(&mut self, fault: Fault, has_written: bool) {
        self.holds_any |= has_written;
        self.is_snapshot_behind |= has_written;
        let is_loss = match (fault, self.deployment.persistence) {
            (Fault::Flush, _) => self.holds_any,
            (_, Persistence::Aof) | (Fault::CleanRestart, Persistence::Snapshots) => false,
            // A snapshot can be in place before the server has heard of it.
            (Fault::KillDuringSave, _) => self.holds_any,
            (Fault::Kill | Fault::CleanRestart, _) => self.is_snapshot_behind,
            _ => false,
        };
        self.is_snapshot_behind = match (fault, self.deployment.persistence) {
            (Fault::Save, _) => has_written,
            (Fault::CleanRestart, Persistence::Snapshots) => false,
            (Fault::PlannedFailover | Fault::KillAndFailOver | Fault::PromoteUnannounced, _) => {
                self.holds_any
            }
            _ => self.is_snapshot_behind || is_loss,
        };
        if fault == Fault::Flush {
            self.banned.clear();
        }
        self.may_have_lost |= is_loss;
        self.counts.add("faults that could lose something", is_loss.into());
    }

    /// Whoever adopts a loss gives up on what was lost.
    fn adopt(&mut self) {
        let primary = self.deployment.primary();
        let targets =
            if self.deployment.topology == Topology::Cluster { &TAGS[..] } else { &["*"] };
        let adopted = targets.iter().map(|to| primary.number(&format!("JWT.ADOPT {to} NOWAIT")));
        self.counts.add("losses adopted", adopted.max().unwrap() as usize);
        self.deployment.settle();
        let before = self.acknowledged.len();
        self.acknowledged.retain(|revocation| primary.status(&revocation.token) != "valid");
        self.counts.add("really lost, and refused until adopted", before - self.acknowledged.len());
        self.story.push("adopted".into());
        // The adoption is data too, and an older snapshot has the loss.
        (self.may_have_lost, self.is_snapshot_behind) = (false, true);
    }

    fn check(&mut self) {
        let of_new_subjects =
            [now() - 5, now()].map(|iat| token_of(&new_subject(&mut self.random), iat));
        // A login after the loss works in any case.
        let good = &of_new_subjects[usize::from(self.may_have_lost)..];
        let revoked: Vec<_> = self.acknowledged.iter().map(|sent| sent.token.clone()).collect();
        let banned: Vec<_> = self.banned.iter().map(|subject| token_of(subject, now())).collect();
        for (what, tokens, statuses) in [
            ("good tokens", good, &["valid"][..]),
            ("revoked tokens", &revoked, &["revoked", "stale-version", "banned"]),
            ("new tokens of the banned", &banned, &["banned"]),
        ] {
            for node in self.deployment.checking_nodes() {
                let replies =
                    node.pipeline(tokens.iter().map(|token| format!("JWT.CHECK {token}")));
                for (reply, token) in replies.iter().zip(tokens) {
                    let is_right = statuses.contains(&reply.split(' ').next().unwrap());
                    assert!(is_right, "among the {what}, {token} is {reply}");
                }
                self.counts.add(format!("{what} checked"), tokens.len());
            }
        }
    }
}

impl Drop for Trial<'_> {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("{}\n{:?}", self.story.join("\n"), self.counts.0);
        }
    }
}
