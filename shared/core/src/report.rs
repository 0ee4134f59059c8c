//! How an attempt ended, as a sink tells it.

use std::time::{Duration, UNIX_EPOCH};

use crate::Time;
use crate::delivery::{Lane, Outcome};
use crate::label::shorten;

const MAX_TEXT: usize = 256;
/// How much of a failure's response is kept, from its start and from its end.
const EXCERPT: (usize, usize) = (1536, 2560);
/// After an attempt that takes this long, a delivery goes on the slow lane.
pub const SLOW_ATTEMPT: Duration = Duration::from_secs(2);
const SECOND: Duration = Duration::from_secs(1);
const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// How an attempt ended. The default is a success.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// What is stored of it.
    pub outcome: Outcome,
    /// The wait that the destination asked for.
    pub retry_after: Option<Duration>,
    /// Whose doing it is, if it failed.
    pub cause: Cause,
}

/// Whose doing it is that an attempt failed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cause {
    /// The destination's, or the network's.
    #[default]
    Destination,
    /// Landfall could not make the attempt, for lack of a secret, the body, files or memory.
    NotSent,
    /// The worker died.
    Interrupted,
    /// No attempt can succeed.
    BodyLost,
    /// The filter gives no verdict, and would give none in a retry.
    Filter,
    /// The transform failed, so the destination was not reached.
    Transform,
}

impl Report {
    /// A failure with no answer from the destination.
    pub fn failure(cause: Cause, error: &str) -> Self {
        Self { outcome: Outcome { error: Some(snippet(error)), ..Outcome::default() }, retry_after: None, cause }
    }

    /// An end with nothing sent, for this reason.
    pub fn skipped(reason: &str) -> Self {
        Self { outcome: Outcome { skipped: Some(snippet(reason)), ..Outcome::default() }, ..Self::default() }
    }

    pub(crate) fn interrupted() -> Self {
        Self::failure(Cause::Interrupted, "interrupted: the worker stopped before it recorded the result")
    }

    /// The same, with how long the attempt took.
    pub fn took(mut self, duration: Duration) -> Self {
        self.outcome.duration_ms = duration.as_millis().try_into().ok();
        self
    }

    /// The queue that suits a destination which answers like this.
    pub fn lane(&self) -> Lane {
        let took = Duration::from_millis(self.outcome.duration_ms.unwrap_or_default());
        if took < SLOW_ATTEMPT { Lane::Fast } else { Lane::Slow }
    }
}

/// The wait that a `Retry-After` header asks for, within bounds.
pub fn retry_after(value: &str, now: Time) -> Option<Duration> {
    let value = value.trim();
    let wait = if !value.is_empty() && value.bytes().all(|byte| byte.is_ascii_digit()) {
        value.parse().map_or(DAY, Duration::from_secs)
    } else {
        (Time::EPOCH + httpdate::parse_http_date(value).ok()?.duration_since(UNIX_EPOCH).ok()?).since(now)
    };
    Some(wait.clamp(SECOND, DAY))
}

/// `text` on one line. Of a long one it keeps both ends, since a traceback names its exception at either.
pub fn snippet(text: &str) -> String {
    const GAP: &str = " … ";
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let line = words.collect::<Vec<_>>().join(" ");
    if line.len() <= MAX_TEXT {
        return line;
    }
    let start = shorten(&line, MAX_TEXT / 2 - GAP.len());
    format!("{start}{GAP}{}", &line[line.ceil_char_boundary(line.len() - MAX_TEXT / 2)..])
}

/// Both ends of `text`, with its lines and their indentation, so that a stack trace can be read.
pub fn excerpt(text: &str) -> String {
    let kept = |c: char| if c == '\t' { Some(' ') } else { Some(c).filter(|c| *c == '\n' || !c.is_control()) };
    let (text, (start, end)) = (text.trim().chars().filter_map(kept).collect::<String>(), EXCERPT);
    if text.len() <= start + end {
        return text;
    }
    format!("{}\n…\n{}", shorten(&text, start), &text[text.ceil_char_boundary(text.len() - end)..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_excerpt_keeps_the_lines_at_both_ends_of_a_traceback() {
        let frames = "  File \"/srv/é.py\", line 1\r\n\tcharge()\u{1b}\r\n".repeat(400);
        let kept = excerpt(&format!("Traceback:\n{frames}KeyError: 'amount'\n"));
        assert!(kept.starts_with("Traceback:\n  File \"/srv/é.py\", line 1\n charge()\n"), "{kept}");
        assert!(kept.ends_with("line 1\n charge()\nKeyError: 'amount'") && kept.contains("\n…\n"), "{kept}");
        assert!((4096..4110).contains(&kept.len()));
    }

    #[test]
    fn a_snippet_keeps_both_ends_of_a_traceback() {
        let frames = "  File \"/srv/é.py\", line 1\n    charge()\n".repeat(40);
        let kept = snippet(&format!("Traceback:\n{frames}KeyError: 'amount'\n"));
        assert!(kept.starts_with("Traceback: File") && kept.ends_with("charge() KeyError: 'amount'"), "{kept}");
        assert!((MAX_TEXT - 2..=MAX_TEXT).contains(&kept.len()));
    }

    #[test]
    fn reads_retry_after_within_bounds() {
        let seconds = |value| retry_after(value, Time(60_000)).map(|wait| wait.as_secs());
        assert_eq!(seconds(" 120"), Some(120));
        assert_eq!(seconds("0"), Some(1));
        assert_eq!(seconds("99999999999999999999999"), Some(86_400));
        assert_eq!(seconds("Thu, 01 Jan 1970 00:02:30 GMT"), Some(90));
        assert_eq!(seconds("Thu, 01 Jan 1970 00:00:00 GMT"), Some(1));
        assert_eq!([seconds("-5"), seconds(""), seconds("soon")], [None; 3]);
    }
}
