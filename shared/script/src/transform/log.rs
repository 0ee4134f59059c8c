//! What a transform logs. It is stored with the attempt, so it is short.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use landfall_core::label::shorten;
use landfall_core::printable::{count, inline, safe};

const MAX_LINES: usize = 20;
const MAX_LINE: usize = 1024;
const MAX_BYTES: usize = 2048;

/// Shared, so that a run which is no longer waited for still shows how far it came.
#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Lines>>);

#[derive(Default)]
struct Lines {
    kept: Vec<String>,
    left_out: usize,
}

impl Log {
    fn lock(&self) -> MutexGuard<'_, Lines> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn room(&self) -> usize {
        let kept = &self.lock().kept;
        if kept.len() < MAX_LINES { MAX_BYTES.saturating_sub(kept.iter().map(String::len).sum()) } else { 0 }
    }

    /// Adds the line that `write` gives. That may log too, and is not called once there is no room.
    pub fn add(&self, write: impl FnOnce() -> String) {
        let text = if self.room() > 0 { write() } else { String::new() };
        let room = self.room().min(MAX_LINE);
        let line = safe(&inline(shorten(&text, room + 4)));
        match room {
            0 => self.lock().left_out += 1,
            _ if line.len() > room => self.lock().kept.push(format!("{}…", shorten(&line, room))),
            _ => self.lock().kept.push(line),
        }
    }

    pub fn lines(&self) -> Vec<String> {
        let lines = self.lock();
        let more = (lines.left_out > 0).then(|| format!("… and {}", count(lines.left_out, "more line", "more lines")));
        lines.kept.iter().cloned().chain(more).collect()
    }
}
