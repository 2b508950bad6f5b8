//! Finding the layout, again and again, so that no request has to.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use redis::{ConnectionInfo, Value, cmd};
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout};

use super::failure::Failure;
use super::layout::{Layout, Reported};
use super::node::{Fields, Lane, Node, hello, text};
use super::options::{SentinelTarget, Target, anonymous};

/// The shortest pause between two looks. Sentinel is asked that often: after a failover the old
/// primary goes on answering for seconds, and nothing else tells that it is out of date.
const SHORT_PAUSE: Duration = Duration::from_millis(50);
const LONG_PAUSE: Duration = Duration::from_secs(1);

/// `None` until the first look has ended. After a success, the last good layout stays.
pub(super) type Found = Option<Result<Arc<Layout>, Failure>>;

/// What requests share with the task that looks.
#[derive(Default)]
pub(super) struct Directory {
    nodes: Mutex<HashMap<String, Arc<Node>>>,
    /// A request has seen that the layout may be wrong.
    pub doubt: Notify,
}

impl Directory {
    /// The node of that address which is in use already, or else this one.
    pub fn share(&self, node: Node) -> Arc<Node> {
        let mut nodes = self.nodes.lock().expect("no holder panics");
        nodes.entry(node.to_string()).or_insert_with(|| Arc::new(node)).clone()
    }

    fn close_unused(&self) {
        self.nodes.lock().expect("no holder panics").retain(|_, node| Arc::strong_count(node) > 1);
    }
}

pub(super) struct Discovery {
    target: Target,
    directory: Arc<Directory>,
    patience: Duration,
    /// Whom to ask, in this order: the URLs' nodes, and the nodes or Sentinels that they named.
    sources: Vec<Arc<Node>>,
    /// Whether a single server's address has ever led to a primary.
    has_seen_primary: bool,
}

impl Discovery {
    pub fn new(target: Target, directory: Arc<Directory>, patience: Duration) -> Self {
        let mut discovery =
            Self { target, directory, patience, sources: Vec::new(), has_seen_primary: false };
        discovery.learn(Vec::new());
        discovery
    }

    pub async fn run(mut self, found: watch::Sender<Found>) {
        loop {
            let result = self.ask_in_turn().await.map(Arc::new);
            let is_settled = result.is_ok() && self.target.sentinel.is_none();
            if result.is_ok() || !matches!(*found.borrow(), Some(Ok(_))) {
                found.send_replace(Some(result));
            }
            self.directory.close_unused();
            sleep(SHORT_PAUSE).await;
            let pause = if is_settled { LONG_PAUSE } else { Duration::ZERO };
            if timeout(pause, self.directory.doubt.notified()).await.is_ok() {
                // The source may be the one that is cut off.
                self.sources.rotate_left(1);
            }
        }
    }

    async fn ask_in_turn(&mut self) -> Result<Layout, Failure> {
        let mut first_failure = None;
        for _ in 0..self.sources.len() {
            match self.ask(self.sources[0].clone()).await {
                Ok((layout, sources)) => {
                    self.learn(sources);
                    return Ok(layout);
                }
                Err(failure) => first_failure.get_or_insert(failure),
            };
            self.sources.rotate_left(1);
        }
        Err(first_failure.expect("there is a source"))
    }

    /// Returns the layout, and who else could tell it.
    async fn ask(&mut self, source: Arc<Node>) -> Result<(Layout, Vec<ConnectionInfo>), Failure> {
        let deadline = Instant::now() + self.patience;
        let (source, greeting) = self.greet(source, deadline).await?;
        match (text(&greeting, "mode").as_str(), &self.target.sentinel) {
            ("sentinel", Some(target)) => self.ask_sentinel(source, target, deadline).await,
            ("sentinel", None) => {
                Err(Failure::new(source, "it is a Sentinel: add --sentinel NAME"))
            }
            (_, Some(_)) => Err(Failure::new(source, "it is no Sentinel: leave out --sentinel")),
            ("cluster", None) => self.ask_cluster(source, deadline).await,
            // Falling back on another server would lose this one's revocations.
            _ if self.target.seeds.len() > 1 => {
                Err(Failure::new(source, "it is a single server: give --redis once"))
            }
            _ => {
                let is_primary = text(&greeting, "role") == "master";
                self.has_seen_primary |= is_primary;
                // Checks get no `READONLY`, and would stay with a demoted server for good.
                if self.has_seen_primary && !is_primary {
                    source.reconnect();
                }
                Ok((Layout::Single(source), Vec::new()))
            }
        }
    }

    async fn greet(
        &mut self,
        source: Arc<Node>,
        deadline: Instant,
    ) -> Result<(Arc<Node>, Fields), Failure> {
        match source.call(Lane::Other, &hello(), deadline).await {
            // Sentinels often have no password, where their servers have one.
            Err(refusal) if refusal.has_code("WRONGPASS") && self.target.sentinel.is_some() => {
                let open = Arc::new(Node::new(source.info.clone().set_redis_settings(anonymous())));
                let greeting = open.call(Lane::Other, &hello(), deadline).await.or(Err(refusal))?;
                self.sources[0] = open.clone();
                Ok((open, greeting))
            }
            greeting => Ok((source, greeting?)),
        }
    }

    async fn ask_sentinel(
        &self,
        sentinel: Arc<Node>,
        SentinelTarget { primary_name, .. }: &SentinelTarget,
        deadline: Instant,
    ) -> Result<(Layout, Vec<ConnectionInfo>), Failure> {
        let question = |what| cmd("SENTINEL").arg(what).arg(primary_name).take();
        let address: Option<(String, u16)> =
            sentinel.call(Lane::Other, &question("GET-MASTER-ADDR-BY-NAME"), deadline).await?;
        let unknown = || Failure::new(&sentinel, format!("it knows no primary {primary_name:?}"));
        let (host, port) = address.ok_or_else(unknown)?;
        let login = self.target.seeds[0].redis_settings().clone();
        let primary = Node::new(sentinel.neighbour(&host, port).set_redis_settings(login));

        // A user who may not list the others can still do with this one.
        let others: Vec<Fields> =
            sentinel.call(Lane::Other, &question("SENTINELS"), deadline).await.unwrap_or_default();
        let others = others.iter().map(|other| Reported::new(other, "ip", "port", false));
        let others = others.map(|other| sentinel.neighbour(&other.host, other.port)).collect();
        let primary = self.directory.share(primary.only_as_primary());
        Ok((Layout::Sentinel { primary, sentinel, primary_name: primary_name.clone() }, others))
    }

    async fn ask_cluster(
        &self,
        source: Arc<Node>,
        deadline: Instant,
    ) -> Result<(Layout, Vec<ConnectionInfo>), Failure> {
        let rows: Vec<Vec<Value>> =
            source.call(Lane::Other, cmd("CLUSTER").arg("SLOTS"), deadline).await?;
        let (mut ranges, mut everyone) = (BTreeMap::new(), Vec::new());
        for row in rows {
            let mut cells = row.into_iter();
            let (first, last) = source.read(Value::Array(cells.by_ref().take(2).collect()))?;
            // The owner comes before its replicas.
            for node in cells {
                let address = source.read::<Vec<Value>>(node)?.into_iter().take(2).collect();
                let (host, port): (Option<String>, _) = source.read(Value::Array(address))?;
                let info = source.neighbour(&host.unwrap_or_default(), port);
                let owner = || (first, self.directory.share(Node::new(info.clone())));
                ranges.entry(last).or_insert_with(owner);
                everyone.push(info);
            }
        }
        Ok((Layout::Cluster { source, ranges }, everyone))
    }

    /// Sources that nobody names any more are dropped, and the others keep their order.
    fn learn(&mut self, named: Vec<ConnectionInfo>) {
        let seeds = self.target.seeds.iter().map(|seed| match &self.target.sentinel {
            Some(sentinel) => seed.clone().set_redis_settings(sentinel.login.clone()),
            None => seed.clone(),
        });
        let address = |info: &ConnectionInfo| info.addr().to_string();
        let mut wanted: BTreeMap<_, _> =
            seeds.chain(named).map(|info| (address(&info), info)).collect();
        let answering = self.sources.first().map(ToString::to_string);
        self.sources.retain(|source| {
            let name = source.to_string();
            wanted.remove(&name).is_some() || Some(name) == answering
        });
        self.sources.extend(wanted.into_values().map(|info| Arc::new(Node::new(info))));
    }
}
