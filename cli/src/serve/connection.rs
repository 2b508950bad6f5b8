//! One client's connection, and the limits on it.
//!
//! hyper never shrinks its buffers, and does not tell whether they hold the start of a request. So
//! a connection that falls quiet is taken back from hyper, and rests without any buffer.

use std::convert::Infallible;
use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use hyper::Request;
use hyper::body::{Body, Bytes, Incoming};
use hyper::header::CONNECTION;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until, timeout};

use super::reply::{self, Reply};
use super::routes;
use super::service::Service;

/// Twice the module's default `max-token-size`.
const MAX_HEAD_BYTES: usize = 128 << 10;
/// From a request's first byte to its answer.
const REQUEST_TIME: Duration = Duration::from_secs(10);
/// Longer than gateways keep an idle connection, so that they are the ones to close it.
const IDLE_TIME: Duration = Duration::from_secs(300);
/// A connection rests when it has been quiet for this long, or at once after a large request.
const QUIET_TIME: Duration = Duration::from_secs(1);
const LARGE_REQUEST_BYTES: usize = 16 << 10;

pub async fn serve(service: Arc<Service>, stream: TcpStream, mut draining: watch::Receiver<bool>) {
    service.metrics.connections.inc();
    let activity = Activity(Mutex::new(State::busy()));
    let mut socket = Socket { stream, unread: Bytes::new(), activity: &activity };
    // On the heap, so that a resting connection is small.
    while let Some(resting) = Box::pin(converse(&service, socket, &mut draining)).await {
        socket = resting;
        if socket.unread.is_empty() {
            let first_byte = &mut [0];
            let peeked = tokio::select! {
                peeked = timeout(IDLE_TIME, socket.stream.peek(first_byte)) => peeked,
                _ = draining.changed() => break,
            };
            let Ok(Ok(1)) = peeked else { break };
            *activity.state() = State::busy();
        } else {
            // The next request came with the last one, so its time has been running since.
            activity.state().is_answered = false;
        }
    }
    service.metrics.connections.dec();
}

enum Turn {
    Rest,
    Close,
}

/// Answers requests until the connection may rest, or has ended.
async fn converse<'a>(
    service: &Arc<Service>,
    socket: Socket<'a>,
    draining: &mut watch::Receiver<bool>,
) -> Option<Socket<'a>> {
    let activity = socket.activity;
    let handler = service_fn(|request| Box::pin(answer(service, activity, request)));
    let mut connection = http1::Builder::new()
        .header_read_timeout(None)
        .max_header_size(MAX_HEAD_BYTES)
        .max_buf_size(MAX_HEAD_BYTES)
        // A revocation goes ahead even if its sender does not wait for the answer.
        .half_close(true)
        .writev(false)
        .serve_connection(TokioIo::new(socket), handler);
    let after_a_large_request = poll_fn(|_| match activity.state().should_rest_at_once() {
        true => Poll::Ready(()),
        // Only the connection changes that, and it is polled just before.
        false => Poll::Pending,
    });
    let turn = tokio::select! {
        biased;
        _ = &mut connection => Turn::Close,
        () = after_a_large_request => Turn::Rest,
        turn = activity.next_turn() => turn,
        _ = draining.changed() => {
            let mut connection = pin!(connection);
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
            return None;
        }
    };
    let Turn::Rest = turn else { return None };
    let http1::Parts { io, read_buf, .. } = connection.into_parts();
    let socket = io.into_inner();
    // Old clients put a line end after a body.
    let unread = [&read_buf[..], &socket.unread].concat().trim_ascii_start().to_vec().into();
    Some(Socket { unread, ..socket })
}

async fn answer(
    service: &Arc<Service>,
    activity: &Activity,
    request: Request<Incoming>,
) -> Result<Reply, Infallible> {
    activity.state().begin();
    let (head, mut body) = request.into_parts();
    let reply = routes::answer(service, &head, &mut body).await;
    // After a rest, what is left of this body would be read as a request.
    if !body.is_end_stream() {
        return Ok(reply::with_header(reply, CONNECTION, "close"));
    }
    activity.state().finish();
    Ok(reply)
}

/// hyper's own timeout cannot tell an idle connection from a slow request, and ends at the headers.
struct Activity(Mutex<State>);

#[derive(Clone, Copy)]
struct State {
    is_answered: bool,
    /// When the request began, or when it was answered.
    since: Instant,
    /// Of the request that is under way, or was answered last.
    bytes_received: usize,
    /// The client does not read its answers, so hyper still holds some.
    is_stalled: bool,
}

impl State {
    fn busy() -> Self {
        Self { is_answered: false, since: Instant::now(), bytes_received: 0, is_stalled: false }
    }

    fn begin(&mut self) {
        if self.is_answered {
            *self = Self { is_stalled: self.is_stalled, ..Self::busy() };
        }
    }

    fn finish(&mut self) {
        (self.is_answered, self.since) = (true, Instant::now());
    }

    fn may_rest(&self) -> bool {
        self.is_answered && !self.is_stalled
    }

    fn should_rest_at_once(&self) -> bool {
        self.may_rest() && self.bytes_received > LARGE_REQUEST_BYTES
    }
}

impl Activity {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("no holder panics")
    }

    async fn next_turn(&self) -> Turn {
        loop {
            let (now, state) = (Instant::now(), *self.state());
            let (deadline, turn) = match state.may_rest() {
                true => (state.since + QUIET_TIME, Turn::Rest),
                false => (state.since + REQUEST_TIME, Turn::Close),
            };
            if deadline <= now {
                return turn;
            }
            // Nothing that happens meanwhile is due before then.
            sleep_until(deadline.min(now + QUIET_TIME)).await;
        }
    }
}

/// Notes what passes through it.
struct Socket<'a> {
    stream: TcpStream,
    /// What hyper had read, but not used, when the connection was taken from it.
    unread: Bytes,
    activity: &'a Activity,
}

impl AsyncRead for Socket<'_> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let room = buffer.remaining();
        match self.unread.len().min(room) {
            0 => ready!(Pin::new(&mut self.stream).poll_read(context, buffer))?,
            length => buffer.put_slice(&self.unread.split_to(length)),
        }
        let mut state = self.activity.state();
        state.begin();
        state.bytes_received += room - buffer.remaining();
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Socket<'_> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write(context, bytes);
        self.activity.state().is_stalled = written.is_pending();
        written
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
