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

/// Whoever has locked it runs a script. It keeps a thread, since a new one's memory is slow at first.
pub type Turn = Arc<tokio::sync::Mutex<Option<Worker>>>;

/// A thread that ends once it has no job and this is dropped.
pub struct Worker {
    jobs: mpsc::Sender<Box<dyn FnOnce() + Send>>,
    thread: JoinHandle<()>,
}

/// The runs of one script.
pub struct Runs {
    turn: Turn,
    abandoned: Arc<Mutex<Vec<Abandoned>>>,
}

type Abandoned = (EventKey, JoinHandle<()>);

impl Runs {
    pub fn new(turn: Turn) -> Self {
        Self { turn, abandoned: Arc::default() }
    }

    /// Does `work` on `event` once it has the turn. An error says why there is no result.
    pub async fn run<T: Send + 'static, L>(
        &self,
        event: &Event,
        work: impl FnOnce() -> (T, L) + Send + 'static,
    ) -> Result<T, String> {
        let (mut turn, key) = (self.turn.clone().lock_owned().await, EventKey::new(&event.source, &event.id));
        self.admit(&key)?;
        let (worker, abandoned) = (turn.take().map_or_else(Worker::new, Ok)?, self.abandoned.clone());
        let result = worker.start(work);
        let finish = move || {
            let result = wait(&result);
            match result {
                Ok(_) => *turn = Some(worker),
                Err(_) => abandoned.lock().unwrap_or_else(PoisonError::into_inner).push((key, worker.thread)),
            }
            result
        };
        tokio::task::spawn_blocking(finish).await.map_err(|error| error.to_string())?
    }

    fn admit(&self, key: &EventKey) -> Result<(), String> {
        let mut all = self.abandoned.lock().unwrap_or_else(PoisonError::into_inner);
        all.retain(|(_, thread)| !thread.is_finished());
        if all.iter().any(|(earlier, _)| earlier == key) {
            Err(format!("{TOO_SLOW} on this event before, and that run has not ended"))
        } else if all.len() >= MOST_ABANDONED {
            Err(format!("it was not started, since {} runs that took too long have not ended", all.len()))
        } else {
            Ok(())
        }
    }
}

impl Worker {
    fn new() -> Result<Self, String> {
        let (jobs, queue) = mpsc::channel::<Box<dyn FnOnce() + Send>>();
        let builder = std::thread::Builder::new().name("script".into()).stack_size(THREAD_STACK);
        let thread = builder.spawn(move || queue.into_iter().for_each(|job| job()));
        Ok(Self { jobs, thread: thread.map_err(|error| format!("it cannot be started: {error}"))? })
    }

    /// `work` gives its result, and what is left over. Nobody waits for that to be freed.
    fn start<T: Send + 'static, L>(&self, work: impl FnOnce() -> (T, L) + Send + 'static) -> mpsc::Receiver<T> {
        let (sender, receiver) = mpsc::channel();
        // If the thread has died, the receiver learns it.
        _ = self.jobs.send(Box::new(move || {
            let (result, _left_over) = work();
            _ = sender.send(result);
        }));
        receiver
    }
}

/// Does `work` with no turn, and blocks meanwhile.
pub fn run_once<T: Send + 'static, L>(work: impl FnOnce() -> (T, L) + Send + 'static) -> Result<T, String> {
    wait(&Worker::new()?.start(work))
}

fn wait<T>(result: &mpsc::Receiver<T>) -> Result<T, String> {
    result.recv_timeout(TIME_LIMIT + GRACE).map_err(|error| match error {
        mpsc::RecvTimeoutError::Disconnected => "the engine failed".into(),
        mpsc::RecvTimeoutError::Timeout => {
            HAS_ABANDONED.store(true, Ordering::Relaxed);
            TOO_SLOW.into()
        }
    })
}
