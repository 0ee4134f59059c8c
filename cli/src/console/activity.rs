//! The recent events behind the overview's charts. No index has their states, so each has to be read.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use landfall_gateway::operations::{Direction, Filter};
use landfall_gateway::record::{EventKey, State};
use landfall_gateway::{Gateway, Time};
use maud::{Markup, html};

use super::layout::number;

pub const MOST: usize = 5000;
/// A finished event changes only if it is replayed by force, so it is read once in this time.
const TRUSTED_FOR: Duration = Duration::from_secs(600);
/// What is not read by then is read by the next refresh.
const PATIENCE: Duration = Duration::from_millis(800);
const BARS: usize = 48;
const HEIGHT: f64 = 100.0;

#[derive(Default)]
pub struct Activity {
    /// When each event was received, and its state.
    events: BTreeMap<EventKey, (Time, State)>,
    begun: Option<Time>,
}

/// One source's events in a span of time.
pub struct Series {
    since: Time,
    step: Duration,
    bars: [[usize; State::ALL.len()]; BARS],
}

impl Activity {
    /// Reads what is new since `since`. Gives the time before which events are left out, if any are.
    pub async fn update(&mut self, gateway: &Gateway, since: Time) -> Result<Option<Time>> {
        if self.begun.is_none_or(|begun| gateway.now().since(begun) > TRUSTED_FOR) {
            *self = Self { begun: Some(gateway.now()), ..Self::default() };
        }
        let floor = self.trim();
        let finished = self.events.iter().filter(|(_, (_, state))| *state > State::Pending);
        let known = finished.map(|(key, _)| key.clone()).collect();
        let filter = Filter { since: floor.max(Some(since)), ..Filter::default() };
        let (mut listing, mut reached) = (gateway.list(filter, Direction::NewestFirst).except(known), gateway.now());
        let read = async {
            while let Some(record) = listing.next().await? {
                reached = record.event.received_at;
                self.events.insert(record.key.clone(), (reached, record.state()));
            }
            anyhow::Ok(())
        };
        let is_cut_short = tokio::time::timeout(PATIENCE, read).await.ok().transpose()?.is_none();
        let oldest = self.events.values().map(|(at, _)| *at).min().unwrap_or(reached);
        Ok(self.trim().or(is_cut_short.then_some(oldest)).filter(|floor| *floor > since))
    }

    /// Keeps the newest events. If there is no room for more, gives the time of the oldest.
    fn trim(&mut self) -> Option<Time> {
        let mut times: Vec<_> = self.events.values().map(|(at, _)| *at).collect();
        times.sort_unstable();
        let floor = times[times.len().checked_sub(MOST)?];
        self.events.retain(|_, (at, _)| *at >= floor);
        Some(floor)
    }

    /// `source`'s events in the `span` before `now`, in bars whose edges stay put as time passes.
    pub fn series(&self, source: &str, now: Time, span: Duration) -> Series {
        let step = span / BARS as u32;
        let millis = step.as_millis() as i64;
        let since = Time((now.0 / millis + 1) * millis) - span;
        let mut bars = [[0; State::ALL.len()]; BARS];
        for (_, (at, state)) in self.events.iter().filter(|(key, (at, _))| key.source() == source && *at >= since) {
            bars[(((at.0 - since.0) / millis) as usize).min(BARS - 1)][*state as usize] += 1;
        }
        Series { since, step, bars }
    }
}

impl Series {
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
