//! Taking connections, and draining them at the end.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use tokio::net::{TcpListener, TcpSocket, TcpStream, lookup_host};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::service::Service;
use super::{connection, logout};

/// Longer than any answer takes. With the next, it is shorter than Docker waits.
const DRAIN_TIME: Duration = Duration::from_secs(5);
const LAST_REPEATS_TIME: Duration = Duration::from_secs(2);
const BACKLOG: u32 = 4096;
/// Descriptors that clients cannot take, so that Redis stays within reach.
const SPARE_FILES: u64 = 256;
const FULL: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\n\
    retry-after: 1\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";

pub async fn run(service: Arc<Service>, address: &str, max_connections: u32) -> anyhow::Result<()> {
    let files = rlimit::increase_nofile_limit(u64::from(max_connections) + SPARE_FILES)?;
    let max_connections =
        files.saturating_sub(SPARE_FILES).max(files / 2).min(max_connections.into());
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let mut hangup = signal(SignalKind::hangup())?;
    let listener = bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
    tracing::info!(max_connections, "listening on {}", listener.local_addr()?);

    // Each connection holds a receiver.
    let draining = watch::Sender::new(false);
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            _ = hangup.recv() => {
                service.reload();
                continue;
            }
            _ = terminate.recv() => break,
            _ = interrupt.recv() => break,
        };
        match accepted {
            Ok((stream, _)) if draining.receiver_count() as u64 >= max_connections => {
                refuse(&service, stream);
            }
            Ok((stream, _)) => {
                tokio::spawn(connection::serve(service.clone(), stream, draining.subscribe()));
            }
            Err(error) => {
                service.log.outage("accept", &error.to_string());
                sleep(Duration::from_millis(50)).await;
            }
        }
    }
    drop(listener);
    tracing::info!("draining");
    draining.send_replace(true);
    if timeout(DRAIN_TIME, draining.closed()).await.is_err() {
        tracing::warn!(connections = draining.receiver_count(), "cut off");
    }
    logout::abandon_backlog(&service, LAST_REPEATS_TIME).await;
    Ok(())
}

async fn bind(address: &str) -> anyhow::Result<TcpListener> {
    let address = lookup_host(address).await?.next().context("it has no address")?;
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    // Connections inherit it.
    socket.set_nodelay(true)?;
    socket.bind(address)?;
    Ok(socket.listen(BACKLOG)?)
}

fn refuse(service: &Service, stream: TcpStream) {
    service.metrics.refused_connections.inc();
    service.log.outage("accept", "--max-connections is reached");
    // A new connection has room for this, and nothing is lost if the client has gone.
    let _ = stream.into_std().and_then(|mut stream| stream.write_all(FULL));
}
