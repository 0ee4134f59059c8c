//! What each open connection waits for, and which one makes way when there are too many.

use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::task::{Context, Poll};
use std::time::Duration;

use hyper::body::{Body, Frame, SizeHint};
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep_until, timeout};

use crate::throttle::Throttle;

/// For a whole head, and for each next byte of a body.
const STALL_LIMIT: Duration = Duration::from_secs(15);
/// A peer that has just connected has this long to send its head, even when others wait.
const HEAD_GRACE: Duration = Duration::from_millis(250);
/// The same for a pause in a body. After this long, a peer that waits takes the place of the slowest upload.
const BODY_GRACE: Duration = Duration::from_secs(1);
const RECHECK: Duration = Duration::from_millis(20);

#[derive(Clone, Copy)]
enum Phase {
    /// Since then the peer has been due to take its answer and send a whole head.
    AwaitingHead(Instant),
    /// Since then the peer has been due to send more of its body.
    AwaitingBody(Instant),
    Working,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Connections {
    most: usize,
    slots: Arc<Semaphore>,
    open: Mutex<Vec<Weak<Connection>>>,
    when_full: Throttle,
    when_stalled: Arc<Throttle>,
}

impl Connections {
    pub fn new(most: usize) -> Self {
        let slots = Arc::new(Semaphore::new(most));
        Self { most, slots, open: Mutex::default(), when_full: Throttle::default(), when_stalled: Arc::default() }
    }

    /// A place for one more connection. One whose request is being worked on is never closed for it.
    pub async fn admit(&self) -> Arc<Connection> {
        let start = Instant::now();
        let slot = loop {
            if self.slots.available_permits() == 0 {
                if self.when_full.is_due() {
                    tracing::warn!(limit = self.most, "too many connections; closing those that are stalled");
                }
                self.close_one(start.elapsed() >= BODY_GRACE);
            }
            if let Ok(Ok(slot)) = timeout(RECHECK, self.slots.clone().acquire_owned()).await {
                break slot;
            }
        };
        let connection = Arc::new(Connection {
            phase: Mutex::new(Phase::AwaitingHead(Instant::now())),
            displaced: Notify::new(),
            when_stalled: self.when_stalled.clone(),
            _slot: slot,
        });
        let mut open = lock(&self.open);
        open.retain(|other| other.strong_count() > 0);
        open.push(Arc::downgrade(&connection));
        connection
    }

    /// One with no request goes before an upload, and of each kind the one that has been silent longest.
    fn close_one(&self, is_overdue: bool) {
        let open = lock(&self.open);
        let ranked = open.iter().filter_map(Weak::upgrade).filter_map(|connection| {
            let rank = match *lock(&connection.phase) {
                Phase::AwaitingHead(since) if since.elapsed() >= HEAD_GRACE => (0, since),
                Phase::AwaitingBody(since) if since.elapsed() >= BODY_GRACE || is_overdue => (1, since),
                _ => return None,
            };
            Some((rank, connection))
        });
        if let Some((_, connection)) = ranked.min_by_key(|(rank, _)| *rank) {
            connection.displaced.notify_one();
        }
    }
}

pub struct Connection {
    phase: Mutex<Phase>,
    displaced: Notify,
    when_stalled: Arc<Throttle>,
    _slot: OwnedSemaphorePermit,
}

impl Connection {
    pub fn begin_request(&self) {
        *lock(&self.phase) = Phase::Working;
    }

    pub fn end_request(&self) {
        *lock(&self.phase) = Phase::AwaitingHead(Instant::now());
    }

    /// Ends when the connection is to be closed.
    pub async fn stalled(&self) {
        let mut is_displaced = false;
        loop {
            let phase = *lock(&self.phase);
            let deadline = match phase {
                Phase::AwaitingHead(since) | Phase::AwaitingBody(since) => since + STALL_LIMIT,
                Phase::Working => Instant::now() + STALL_LIMIT,
            };
            if !matches!(phase, Phase::Working) && (is_displaced || deadline <= Instant::now()) {
                if matches!(phase, Phase::AwaitingBody(_)) && self.when_stalled.is_due() {
                    tracing::warn!("a sender stalled in its body, and its connection was closed");
                }
                return;
            }
            is_displaced = tokio::select! {
                () = sleep_until(deadline) => false,
                () = self.displaced.notified() => true,
            };
        }
    }
}

/// A request's body that tells its connection when it has to be waited for.
pub struct WatchedBody<B> {
    body: B,
    connection: Weak<Connection>,
}

impl<B> WatchedBody<B> {
    pub fn new(body: B, connection: &Arc<Connection>) -> Self {
        Self { body, connection: Arc::downgrade(connection) }
    }
}

impl<B: Body + Unpin> Body for WatchedBody<B> {
    type Data = B::Data;
    type Error = B::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<B::Data>, B::Error>>> {
        let polled = Pin::new(&mut self.body).poll_frame(cx);
        if let Some(connection) = self.connection.upgrade() {
            let mut phase = lock(&connection.phase);
            match (*phase, polled.is_ready()) {
                (Phase::Working, false) => *phase = Phase::AwaitingBody(Instant::now()),
                (Phase::AwaitingBody(_), true) => *phase = Phase::Working,
                _ => {}
            }
        }
        polled
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use bytes::Bytes;
    use futures_util::{FutureExt, stream};
    use http_body_util::BodyExt;
    use tokio::time::sleep;

    use super::*;

    /// Reads a body whose bytes come after each of `pauses`, and says whether it came whole.
    async fn upload(connection: Arc<Connection>, pauses: Vec<u64>) -> bool {
        let bytes = stream::unfold(pauses.into_iter(), async |mut pauses| {
            sleep(Duration::from_secs(pauses.next()?)).await;
            Some((Ok::<_, Infallible>(Bytes::from_static(b".")), pauses))
        });
        connection.begin_request();
        tokio::select! {
            _ = WatchedBody::new(axum::body::Body::from_stream(bytes), &connection).collect() => true,
            () = connection.stalled() => false,
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_stalled_head_or_body_ends_and_a_slow_upload_or_answer_does_not() {
        let (connections, start) = (Connections::new(1), Instant::now());
        connections.admit().await.stalled().await;
        assert_eq!(start.elapsed(), STALL_LIMIT);
        assert!(!upload(connections.admit().await, vec![1, 1, 3600]).await);
        assert_eq!(start.elapsed(), 2 * STALL_LIMIT + Duration::from_secs(2));
        assert!(upload(connections.admit().await, vec![14; 20]).await);

        let working = connections.admit().await;
        working.begin_request();
        assert!(timeout(10 * STALL_LIMIT, working.stalled()).await.is_err());
    }

    #[tokio::test(start_paused = true)]
    async fn when_full_the_idle_make_way_and_then_the_slowest_upload_but_never_one_at_work() {
        let connections = Connections::new(3);
        let working = connections.admit().await;
        working.begin_request();
        let uploading = tokio::spawn(upload(connections.admit().await, vec![10; 100]));
        let idle = connections.admit().await;
        tokio::spawn(async move { idle.stalled().await });
        sleep(2 * BODY_GRACE).await;

        let first = timeout(BODY_GRACE, connections.admit()).await.unwrap();
        first.begin_request();
        assert!(!uploading.is_finished());
        let second = timeout(BODY_GRACE, connections.admit()).await.unwrap();
        second.begin_request();
        assert!(!uploading.await.unwrap());
        assert!(timeout(STALL_LIMIT, connections.admit()).await.is_err());
        assert!(working.stalled().now_or_never().is_none());
    }
}
