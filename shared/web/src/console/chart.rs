//! A source's events over time, by state.

use std::time::Duration;

use landfall_core::Time;
use landfall_core::delivery::State;
use maud::{Markup, html};

use crate::html::number;

const BARS: usize = 48;
const HEIGHT: f64 = 100.0;

pub struct Series {
    since: Time,
    step: Duration,
    bars: [[usize; State::ALL.len()]; BARS],
}

impl Series {
    /// The `events` of the `span` before `now`, in bars whose edges stay put as time passes.
    pub fn new(events: impl Iterator<Item = (Time, State)>, now: Time, span: Duration) -> Self {
        let step = span / BARS as u32;
        let millis = step.as_millis() as i64;
        let since = Time((now.0 / millis + 1) * millis) - span;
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
        let label =
            |index: usize| (self.since + self.step * index as u32).timestamp().strftime("%b %-d, %R").to_string();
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
        html! {
            figure.chart {
                svg viewBox={"0 0 " (BARS * 10) " " (HEIGHT)} preserveAspectRatio="none" role="img" aria-label="Events over time, by state" {
                    @for (index, bar) in self.bars.iter().enumerate() { @for (state, top, height) in layers(bar) {
                        rect class=(state) x=(index * 10 + 1) width="8" y=(top) height=(height) {
                            title { (label(index)) " UTC: " (number(bar[state as usize])) " " (state) }
                        }
                    } }
                }
                figcaption {
                    span { (label(0)) }
                    @if tallest > 0 { span { "tallest bar: " (number(tallest)) } }
                    span { "now" }
                }
            }
        }
    }
}
