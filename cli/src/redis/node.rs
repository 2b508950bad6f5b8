//! One server. Its connections are shared and pipelined, and are opened again when needed.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use redis::aio::MultiplexedConnection;
use redis::{
    AsyncConnectionConfig, Client, Cmd, ConnectionAddr, ConnectionInfo, FromRedisValue, Value,
};
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout_at};

use super::failure::Failure;

/// Commands that wait to be written. The more there are, the more go out in one write.
const QUEUED_COMMANDS: usize = 1024;

/// A map reply.
pub type Fields = HashMap<String, Value>;

/// Each has a connection of its own, since a paused write or a slow signature holds up all that is
/// behind it.
#[derive(Clone, Copy)]
pub enum Lane {
    Checks,
    FirstChecks,
    Proofs,
    Revocations,
    Logouts,
    Endings,
    Other,
}

pub struct Node {
    pub(super) info: ConnectionInfo,
    /// Under Sentinel, a primary that was demoted may lack revocations.
    must_be_primary: bool,
    lanes: [Mutex<Option<Arc<MultiplexedConnection>>>; Lane::Other as usize + 1],
}

impl Node {
    pub(super) fn new(info: ConnectionInfo) -> Self {
        Self { info, must_be_primary: false, lanes: Default::default() }
    }

    pub(super) fn only_as_primary(self) -> Self {
        Self { must_be_primary: true, ..self }
    }

    /// Another node, with the same login and TLS. An empty host means this node's own.
    pub(super) fn neighbour(&self, host: &str, port: u16) -> ConnectionInfo {
        let host_or =
            |fallback: &str| if ["", "?"].contains(&host) { fallback } else { host }.into();
        let address = match self.info.addr().clone() {
            ConnectionAddr::TcpTls { host, insecure, tls_params, .. } => {
                ConnectionAddr::TcpTls { host: host_or(&host), port, insecure, tls_params }
            }
            ConnectionAddr::Tcp(host, _) => ConnectionAddr::Tcp(host_or(&host), port),
            _ => ConnectionAddr::Tcp(host_or("127.0.0.1"), port),
        };
        self.info.clone().set_addr(address)
    }

    /// The command may be sent twice, so it must be safe to repeat.
    pub async fn call<T: FromRedisValue>(
        &self,
        lane: Lane,
        command: &Cmd,
        deadline: Instant,
    ) -> Result<T, Failure> {
        let mut used = None;
        let reply = timeout_at(deadline, self.send(lane, command, &mut used)).await;
        let reply = reply.unwrap_or_else(|_| Err(Failure::new(self, "no answer in time")));
        if reply.is_err() {
            self.discard(lane, used);
        }
        self.read(reply?)
    }

    pub(super) fn read<T: FromRedisValue>(&self, reply: Value) -> Result<T, Failure> {
        match reply {
            Value::ServerError(error) => {
                if error.code() == "READONLY" {
                    self.reconnect();
                }
                Err(Failure::of_reply(self, &error))
            }
            reply => T::from_redis_value(reply).map_err(|_| Failure::new(self, "an odd reply")),
        }
    }

    async fn send(
        &self,
        lane: Lane,
        command: &Cmd,
        used: &mut Option<Arc<MultiplexedConnection>>,
    ) -> Result<Value, Failure> {
        loop {
            let is_second_try = used.is_some();
            let mut connection = (**used.insert(self.connection(lane).await?)).clone();
            match connection.send_packed_command(command).await {
                Ok(reply) => return Ok(reply),
                Err(error) if is_second_try => return Err(Failure::of_connection(self, &error)),
                // The server may have closed the connection long ago.
                Err(_) => self.discard(lane, used.clone()),
            }
        }
    }

    async fn connection(&self, lane: Lane) -> Result<Arc<MultiplexedConnection>, Failure> {
        let mut place = self.lanes[lane as usize].lock().await;
        match &*place {
            Some(connection) => Ok(connection.clone()),
            None => Ok(place.insert(Arc::new(Box::pin(self.connect()).await?)).clone()),
        }
    }

    /// After a failover the address may lead to another server, as a Kubernetes Service's does.
    pub fn reconnect(&self) {
        for mut place in self.lanes.iter().filter_map(|lane| lane.try_lock().ok()) {
            *place = None;
        }
    }

    /// Commands that are under way on it still get their replies.
    fn discard(&self, lane: Lane, failed: Option<Arc<MultiplexedConnection>>) {
        // Whoever holds the lock for long is opening a new one already.
        if let (Some(failed), Ok(mut place)) = (failed, self.lanes[lane as usize].try_lock()) {
            place.take_if(|connection| Arc::ptr_eq(connection, &failed));
        }
    }

    async fn connect(&self) -> Result<MultiplexedConnection, Failure> {
        let failed = |error| Failure::of_connection(self, &error);
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(None)
            .set_response_timeout(None)
            .set_pipeline_buffer_size(QUEUED_COMMANDS);
        let client = Client::open(self.info.clone()).map_err(failed)?;
        let mut connection =
            client.get_multiplexed_async_connection_with_config(&config).await.map_err(failed)?;
        // Without a login, a server would drop the connection at the first long command.
        let greeting = connection.send_packed_command(&hello()).await.map_err(failed)?;
        if text(&self.read(greeting)?, "role") != "master" && self.must_be_primary {
            return Err(Failure::new(self, "it is no longer the primary"));
        }
        Ok(connection)
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.info.addr().fmt(f)
    }
}

/// Its reply has the server's `mode` and `role`, and every user may send it.
pub(super) fn hello() -> Cmd {
    redis::cmd("HELLO").take()
}

/// Empty if the field is absent.
pub fn text(fields: &Fields, name: &str) -> String {
    field(fields, name).unwrap_or_default()
}

/// `None` if it is absent or null.
pub fn field<T: FromRedisValue>(fields: &Fields, name: &str) -> Option<T> {
    Option::from_redis_value_ref(fields.get(name)?).ok()?
}
