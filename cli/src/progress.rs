//! A progress bar for long work. It shows only where standard error is a terminal.

use std::sync::Mutex;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

/// The bar that is on the screen.
static SHOWN: Mutex<Option<ProgressBar>> = Mutex::new(None);

/// Counts events, until it is dropped.
pub struct Progress(ProgressBar);

impl Progress {
    /// With no `total` it shows only the count and the time.
    pub fn start(doing: &'static str, total: Option<usize>) -> Self {
        match total {
            Some(total) => Self::show(
                ProgressBar::new(total as u64),
                "{msg} {wide_bar} {human_pos}/{human_len} events, {eta} left",
                doing,
            ),
            None => Self::show(ProgressBar::no_length(), "{spinner} {msg}: {human_pos} events in {elapsed}", doing),
        }
    }

    /// For work that cannot be counted.
    pub fn waiting(doing: &'static str) -> Self {
        Self::show(ProgressBar::no_length(), "{spinner} {msg}, for {elapsed}", doing)
    }

    fn show(bar: ProgressBar, template: &str, doing: &'static str) -> Self {
        let bar = bar.with_style(ProgressStyle::with_template(template).expect("each is valid")).with_message(doing);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(200));
            _ = SHOWN.lock().map(|mut shown| *shown = Some(bar.clone()));
        }
        Self(bar)
    }

    pub fn advance(&self, events: usize) {
        self.0.inc(events as u64);
    }

    pub fn is_shown(&self) -> bool {
        !self.0.is_hidden()
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        _ = SHOWN.lock().map(|mut shown| shown.take());
        self.0.finish_and_clear();
    }
}

/// Runs `print` with the bar out of its way.
pub fn above<T>(print: impl FnOnce() -> T) -> T {
    match SHOWN.lock().ok().and_then(|shown| shown.clone()) {
        Some(bar) => bar.suspend(print),
        None => print(),
    }
}
