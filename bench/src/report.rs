//! The figures, and how they stand against their targets.

use std::process::ExitCode;
use std::time::Duration;

/// What a figure must reach, and what it aims for.
pub enum Target {
    AtMost(f64, Option<f64>),
    AtLeast(f64, Option<f64>),
}

#[derive(Default)]
pub struct Report {
    missed: Vec<String>,
}

impl Report {
    pub fn heading(&self, text: &str) {
        println!("\n{text}");
    }

    pub fn line(&self, name: &str, text: &str) {
        println!("  {name:<52}{text}");
    }

    pub fn times(&self, name: &str, times: &Times) {
        let (median, high, count) = (times.median(), times.quantile(0.99), times.0.len());
        self.line(name, &format!("{median:.2} ms  (99th percentile {high:.2} ms, of {count})"));
    }

    pub fn figure(&mut self, name: &str, value: f64, unit: &str, target: Target) {
        let (reaches, must, aim): (fn(&f64, &f64) -> bool, _, _) = match target {
            Target::AtMost(must, aim) => (f64::le, must, aim),
            Target::AtLeast(must, aim) => (f64::ge, must, aim),
        };
        let verdict = match aim {
            _ if !reaches(&value, &must) => format!("MISSES {must}"),
            Some(aim) if reaches(&value, &aim) => format!("reaches the aim of {aim}"),
            Some(aim) => format!("reaches {must}, but not the aim of {aim}"),
            None => format!("reaches {must}"),
        };
        self.line(name, &format!("{value:.2}{unit}  {verdict}"));
        self.missed.extend((!reaches(&value, &must)).then(|| name.into()));
    }

    pub fn conclude(&self) -> ExitCode {
        if self.missed.is_empty() {
            return ExitCode::SUCCESS;
        }
        println!("\nMissed: {}", self.missed.join("; "));
        ExitCode::FAILURE
    }
}

/// Samples, in milliseconds.
#[derive(Default)]
pub struct Times(Vec<f64>);

impl Times {
    pub fn push(&mut self, time: Duration) {
        self.0.push(time.as_secs_f64() * 1000.0);
    }

    pub fn median(&self) -> f64 {
        self.quantile(0.5)
    }

    fn quantile(&self, share: f64) -> f64 {
        quantile(&self.0, share)
    }
}

/// The sample that `share` of them are below.
pub fn quantile(samples: &[f64], share: f64) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(share * sorted.len() as f64) as usize]
}
