//! Bars over time: a source's events by state, and any other measure.

use std::time::Duration;

use landfall_admin::activity::{BUCKETS as BARS, Range};
use landfall_core::Time;
use landfall_core::delivery::State;
use maud::{Markup, html};

use crate::html::number;

const HEIGHT: f64 = 100.0;

pub struct Series {
    since: Time,
    step: Duration,
    bars: [[usize; State::ALL.len()]; BARS],
}

impl Series {
    /// The `events` of the `range` that ends `now`.
    pub fn new(events: impl Iterator<Item = (Time, State)>, now: Time, range: Range) -> Self {
        let (since, step) = range.buckets(now);
        let millis = step.as_millis() as i64;
        let mut bars = [[0; State::ALL.len()]; BARS];
        for (at, state) in events.filter(|(at, _)| *at >= since) {
            bars[(((at.0 - since.0) / millis) as usize).min(BARS - 1)][state as usize] += 1;
        }
        Self { since, step, bars }
    }

    pub fn total(&self, state: State) -> usize {
        self.bars.iter().map(|bar| bar[state as usize]).sum()
    }

    /// Stacked bars with failures at the foot, where even one shows.
    pub fn chart(&self) -> Markup {
        let tallest = self.bars.iter().map(|bar| bar.iter().sum::<usize>()).max().unwrap_or_default();
        let label = |index: usize| label(self.since + self.step * index as u32);
        let layers = |bar: &[usize; State::ALL.len()]| {
            let heights =
                bar.map(|count| if count == 0 { 0.0 } else { (count as f64 / tallest as f64 * HEIGHT).max(4.0) });
            let (scale, mut top) = ((HEIGHT / heights.iter().sum::<f64>()).min(1.0), HEIGHT);
            let layers = State::ALL.into_iter().zip(heights).filter(|(_, height)| *height > 0.0);
            let place = |(state, height): (State, f64)| {
                top -= height * scale;
                (state, format!("{top:.1}"), format!("{:.1}", height * scale))
            };
            layers.map(place).collect::<Vec<_>>()
        };
        let bars = html! { @for (index, bar) in self.bars.iter().enumerate() { @for (state, top, height) in layers(bar) {
            rect class=(state) x=(index * 10 + 1) width="8" y=(top) height=(height) {
                title { (label(index)) " UTC: " (number(bar[state as usize])) " " (state) }
            }
        } } };
        let scale = if tallest > 0 { format!("tallest bar: {}", number(tallest)) } else { String::new() };
        figure("Events over time, by state", self.since, &scale, bars)
    }
}

/// Bars that stand in front of each other, each with its class and its height up to 100, and what they say.
pub type Levels = (Vec<(&'static str, f64)>, String);

/// A chart of what was measured in each bucket, if anything was.
pub fn levels(title: &str, scale: &str, buckets: Vec<(Time, Option<Levels>)>) -> Markup {
    let bars = html! { @for (index, (start, levels)) in buckets.iter().enumerate() { @if let Some((levels, said)) = levels {
        @for (class, height) in levels {
            @let height = height.max(4.0);
            rect class=(class) x=(index * 10 + 1) width="8" y=(format!("{:.1}", HEIGHT - height)) height=(format!("{height:.1}")) {
                title { (label(*start)) " UTC: " (said) }
            }
        }
    } } };
    figure(title, buckets.first().map_or(Time::EPOCH, |(start, _)| *start), scale, bars)
}

fn label(time: Time) -> String {
    time.timestamp().strftime("%b %-d, %R").to_string()
}

fn figure(title: &str, since: Time, scale: &str, bars: Markup) -> Markup {
    html! { figure.chart {
        svg viewBox={"0 0 " (BARS * 10) " " (HEIGHT)} preserveAspectRatio="none" role="img" aria-label=(title) { (bars) }
        figcaption { span { (label(since)) } span { (scale) } span { "now" } }
    } }
}
