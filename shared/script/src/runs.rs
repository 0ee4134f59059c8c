//! Runs a script on a thread, and stops waiting at its time limit.
//!
//! Both engines look at the time only between steps, and one step can be slow, as a search of a large text is. A thread
//! cannot be killed, so such a run is abandoned.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

use landfall_core::EventKey;
use landfall_core::event::Event;
use tokio::sync::Semaphore;

pub const TIME_LIMIT: Duration = Duration::from_secs(1);
pub const TOO_SLOW: &str = "it ran for more than 1 second";
/// For the engine to end the run by itself, and say at which line.
const GRACE: Duration = Duration::from_millis(250);
/// Each keeps its memory and a share of the processor.
const MOST_ABANDONED: usize = 3;
/// Well over the sandbox's own limit, which counts only the engine's frames.
const THREAD_STACK: usize = 8 << 20;

static HAS_ABANDONED: AtomicBool = AtomicBool::new(false);

/// Whether this process has stopped waiting for a run, which then lasts until it ends by itself or the process does.
pub fn has_abandoned_a_run() -> bool {
    HAS_ABANDONED.load(Ordering::Relaxed)
}

/// The runs of one script.
#[derive(Clone)]
pub struct Runs {
    turn: Arc<Semaphore>,
    abandoned: Arc<Mutex<Vec<Abandoned>>>,
}

type Abandoned = (EventKey, JoinHandle<()>);

impl Runs {
    pub fn new(turn: Arc<Semaphore>) -> Self {
        Self { turn, abandoned: Arc::default() }
    }

    /// Does `work` on `event` once it has the turn. An error says why there is no result.
    pub async fn run<T: Send + 'static>(
        &self,
        event: &Event,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, String> {
        let (turn, all) = (self.turn.clone().acquire_owned().await, self.abandoned.clone());
        let key = EventKey::new(&event.source, &event.id);
        let run = move || {
            let (_turn, mut all) = (turn, all.lock().unwrap_or_else(PoisonError::into_inner));
            all.retain(|(_, thread)| !thread.is_finished());
            if all.iter().any(|(earlier, _)| *earlier == key) {
                return Err(format!("{TOO_SLOW} on this event before, and that run has not ended"));
            } else if all.len() >= MOST_ABANDONED {
                return Err(format!("it was not started, since {} runs that took too long have not ended", all.len()));
            }
            on_thread(work, |thread| all.push((key, thread)))
        };
        tokio::task::spawn_blocking(run).await.map_err(|error| error.to_string())?
    }
}

/// Blocks until `work` has a result, or else gives its thread to `abandon`.
pub fn on_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
    abandon: impl FnOnce(JoinHandle<()>),
) -> Result<T, String> {
    let (sender, receiver) = mpsc::channel();
    let thread = std::thread::Builder::new().name("script".into()).stack_size(THREAD_STACK);
    let thread =
        thread.spawn(move || drop(sender.send(work()))).map_err(|error| format!("it cannot be started: {error}"))?;
    receiver.recv_timeout(TIME_LIMIT + GRACE).map_err(|error| match error {
        mpsc::RecvTimeoutError::Disconnected => "the engine failed".into(),
        mpsc::RecvTimeoutError::Timeout => {
            HAS_ABANDONED.store(true, Ordering::Relaxed);
            abandon(thread);
            TOO_SLOW.into()
        }
    })
}
