//! `landfall cost`

use std::time::Duration;

use anyhow::Result;
use bytesize::ByteSize;
use landfall_admin::cost::{self, CostPart, CostRow, Traffic};
use landfall_config::{Config, parse_duration};

use crate::home;
use crate::options::Options;
use crate::output::report;

#[derive(clap::Args)]
pub struct Args {
    /// How many events come in a month, such as 50000, 250k or 3M
    #[arg(long, value_name = "N", default_value = "1M", value_parser = number)]
    events: u64,
    /// A body's usual size, such as 800 or 20KB
    #[arg(long, value_name = "SIZE", default_value = "2KB")]
    size: ByteSize,
    /// The source that gets them all [default: each gets as many]
    #[arg(long, value_name = "NAME")]
    source: Option<String>,
    /// How many events a processor gets at once: 1 on a quiet stack, up to 10 on a busy one
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=10))]
    batch: u32,
    /// How long a destination takes to answer
    #[arg(long, value_name = "TIME", default_value = "100ms", value_parser = answer_time)]
    answer_time: Duration,
}

fn number(text: &str) -> Result<u64, &'static str> {
    let text = text.trim().replace([',', '_'], "").to_lowercase();
    let scaled =
        [('k', 1e3), ('m', 1e6)].into_iter().find_map(|(suffix, scale)| Some((text.strip_suffix(suffix)?, scale)));
    let (digits, scale) = scaled.unwrap_or((&text, 1.0));
    let number = digits.parse::<f64>().ok().map(|number| number * scale).filter(|number| (0.0..=1e12).contains(number));
    number
        .map(|number| number.round() as u64)
        .ok_or("write a number such as 50000, 250k or 3M, up to a million million")
}

fn answer_time(text: &str) -> Result<Duration, &'static str> {
    parse_duration(text.trim()).filter(|time| time.as_secs() <= 60).ok_or("write a time such as 250ms or 2s, up to 60s")
}

pub async fn run(options: &Options, Args { events, size, source, batch, answer_time }: Args) -> Result<()> {
    let config = match options.stack {
        Some(_) => Config::clone(&home::open(options).await?.config),
        None => options.project()?.environment(options.env.as_deref())?,
    };
    let traffic = Traffic { events, source, size: size.as_u64().try_into()?, batch, answer_time };
    let row = cost::estimate(&config, &traffic)?;
    Ok(report(options.json, &row, &describe(&row, &traffic))?)
}

fn describe(row: &CostRow, Traffic { events, size, batch, answer_time, .. }: &Traffic) -> String {
    let line = |name: &str, dollars: f64| format!("{name:<22}{:>12}\n", format!("${dollars:.2}"));
    let section = |name: &str, parts: &[CostPart]| {
        let label =
            |part: &CostPart| part.count.filter(|count| *count > 1).map_or(String::new(), |count| format!("{count} "));
        let lines = parts.iter().map(|part| line(&format!("  {}{}", label(part), part.name), part.dollars));
        line(name, parts.iter().fold(0.0, |sum, part| sum + part.dollars)) + &lines.collect::<String>()
    };
    format!(
        "A month with {events} events of {size} bytes, on {}\n\n{}{}{}{}\n\
         A million more events add ${:.2}, and their storage.\n\
         This is an estimate at us-east-1's list prices, with no free tier. It takes every destination of a source to get\n\
         every event, in batches of {batch}, and to answer in {answer_time:?}. Retries and data sent out of AWS are not in it.",
        row.architecture,
        section("events", &row.events),
        line("storage", row.storage),
        section("stack", &row.stack),
        line("total", row.total),
        row.per_million,
    )
}
