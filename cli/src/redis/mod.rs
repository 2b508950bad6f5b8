//! One way to reach a single server, a Sentinel's primary or a cluster.
//!
//! redis-rs makes the connections. The routing is done here, for what its own clients lack in 1.8:
//!
//! - A connection of its Sentinel client stays with a primary that was replaced, and so reads data
//!   without the latest revocations.
//! - Its cluster client does not name the node that timed out, and cannot be made while all are down.

mod discovery;
mod failure;
mod keys;
mod layout;
mod node;
mod options;
mod slots;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use discovery::{Directory, Discovery, Found};
pub use failure::Failure;
pub use keys::Keys;
pub use layout::{Layout, Member};
pub use node::{Fields, Lane, Node, field, text};
pub use options::Options;
use redis::{Cmd, FromRedisValue, cmd};
pub use slots::{SLOTS, slot_of, tag_of};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout_at};

const RETRY_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_REPEAT_PAUSE: Duration = Duration::from_millis(500);

/// Sentinel names the replica that it has promoted about a second later.
pub const FAILOVER_PATIENCE: Duration = Duration::from_secs(3);

pub struct Redis {
    found: watch::Receiver<Found>,
    directory: Arc<Directory>,
    patience: Duration,
    /// The first URL's address, for errors from before any node is known.
    address: String,
    pub database: i64,
}

impl Redis {
    /// Needs no server to be up. `patience` is how long a command may take, retries included.
    pub fn open(options: &Options, patience: Duration) -> anyhow::Result<Self> {
        let (target, directory) = (options.target()?, Arc::<Directory>::default());
        let address = target.seeds[0].addr().to_string();
        let database = target.seeds[0].redis_settings().db();
        let (sender, found) = watch::channel(None);
        tokio::spawn(Discovery::new(target, directory.clone(), patience).run(sender));
        Ok(Self { found, directory, patience, address, database })
    }

    pub fn deadline(&self) -> Instant {
        Instant::now() + self.patience
    }

    pub async fn layout(&self, deadline: Instant) -> Result<Arc<Layout>, Failure> {
        if self.found.borrow().is_none() {
            let _ = timeout_at(deadline, self.found.clone().wait_for(Option::is_some)).await;
        }
        let found = self.found.borrow().clone();
        found.unwrap_or_else(|| Err(Failure::new(&self.address, "no answer in time")))
    }

    /// Every node, replicas included.
    pub async fn members(&self, deadline: Instant) -> Result<Vec<Member>, Failure> {
        self.layout(deadline).await?.members(deadline).await
    }

    /// Sends the command to the slot's primary. The command must be safe to repeat.
    ///
    /// A write that meets a failover is repeated for [`FAILOVER_PATIENCE`], past the deadline, each
    /// time on the primary of that moment. Its reply is then that of a repeat, which may be 0.
    pub async fn call<T: FromRedisValue>(
        &self,
        lane: Lane,
        slot: u16,
        command: &Cmd,
        deadline: Instant,
    ) -> Result<T, Failure> {
        match self.call_owner(lane, slot, command, deadline).await {
            Err(failure) if failure.suggests_failover() => {
                Box::pin(self.repeat(lane, slot, command)).await
            }
            reply => reply,
        }
    }

    async fn repeat<T: FromRedisValue>(
        &self,
        lane: Lane,
        slot: u16,
        command: &Cmd,
    ) -> Result<T, Failure> {
        let (until, mut pause) = (Instant::now() + FAILOVER_PATIENCE, RETRY_PAUSE);
        loop {
            sleep(pause).await;
            // Each repeat of a ban or a bump is an event and an audit record, so they thin out.
            pause = LONGEST_REPEAT_PAUSE.min(2 * pause);
            match self.call_owner(lane, slot, command, self.deadline()).await {
                Err(failure) if failure.may_pass() && Instant::now() < until => {}
                reply => return reply,
            }
        }
    }

    /// Follows a slot that has moved, and waits for one that is moving.
    async fn call_owner<T: FromRedisValue>(
        &self,
        lane: Lane,
        slot: u16,
        command: &Cmd,
        deadline: Instant,
    ) -> Result<T, Failure> {
        let mut node = self.layout(deadline).await?.owner(slot).clone();
        let mut is_first_retry = true;
        loop {
            let failure = match node.call(lane, command, deadline).await {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            self.learn_from(&failure);
            let new_owner = new_owner(&failure);
            // The module decides nothing in a moving slot, so there is no use in following an ASK.
            let is_worth_retry = failure.is_moving_slot() || new_owner.is_some();
            if !is_worth_retry || Instant::now() + 2 * RETRY_PAUSE > deadline {
                return Err(failure);
            }
            if let Some((host, port)) = new_owner {
                node = self.directory.share(Node::new(node.neighbour(host, port)));
            }
            if !std::mem::take(&mut is_first_retry) {
                sleep(RETRY_PAUSE).await;
            }
        }
    }

    /// Has the layout looked up again at once, if the failure says that it may have changed.
    pub fn learn_from(&self, failure: &Failure) {
        if failure.may_pass() && !failure.is_moving_slot() {
            self.directory.doubt.notify_one();
        }
    }
}

/// From `MOVED <slot> <host>:<port>`.
fn new_owner(failure: &Failure) -> Option<(&str, u16)> {
    let (_, address) = failure.message.split_once(' ').filter(|_| failure.has_code("MOVED"))?;
    let (host, port) = address.rsplit_once(':')?;
    Some((host, port.parse().ok()?))
}

/// Unix milliseconds, by the clock that the module goes by.
pub async fn server_millis(redis: &Redis) -> Result<i64, Failure> {
    let (seconds, micros): (i64, i64) =
        redis.call(Lane::Other, 0, &cmd("TIME"), redis.deadline()).await?;
    Ok(seconds * 1000 + micros / 1000)
}

pub type Info = BTreeMap<String, String>;

/// The fields of one section of `INFO`.
pub async fn info(node: &Node, section: &str, deadline: Instant) -> Result<Info, Failure> {
    let text: String = node.call(Lane::Other, cmd("INFO").arg(section), deadline).await?;
    let fields = text.lines().filter_map(|line| line.split_once(':'));
    let short = |name: &str| name.strip_prefix("jwt_").unwrap_or(name).into();
    Ok(fields.map(|(name, value)| (short(name), value.into())).collect())
}

/// The fields of `INFO jwt`, without their prefix.
pub async fn module_info(node: &Node, deadline: Instant) -> Result<Info, Failure> {
    let fields = info(node, "jwt", deadline).await?;
    if fields.is_empty() { Err(Failure::new(node, "the module is not loaded")) } else { Ok(fields) }
}
