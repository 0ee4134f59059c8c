//! `landfall listen`

use std::path::PathBuf;

use anyhow::{Context, Result};
use landfall_admin::listen::{Bookmark, Copied, Listener, Progress};
use landfall_config::FORWARD;
use landfall_config::filter::Pattern;
use landfall_config::sink::HttpConfig;
use landfall_core::label::digest;
use landfall_core::printable::inline;
use landfall_core::{Time, address};
use landfall_gateway::ops::Filter;
use landfall_local::private;

use super::selection::parse_time;
use crate::home;
use crate::options::Options;
use crate::output::{note, report};

#[derive(clap::Args)]
pub struct Args {
    /// The program to send to, such as http://localhost:3000/hooks
    #[arg(long, value_name = "URL")]
    forward_to: String,
    /// Only this source's events
    #[arg(long, value_name = "NAME")]
    source: Option<String>,
    /// Only this type: exact, or with a last * for any rest
    #[arg(long = "type", value_name = "TYPE")]
    event_type: Option<Pattern>,
    /// Start from then: 0s (now), 2h (ago) or 2026-05-26T12:00:00Z [default: where it last stopped, else now]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    since: Option<Time>,
}

pub async fn run(options: &Options, args: Args) -> Result<()> {
    let (url, session) =
        (HttpConfig::forwarding(&args.forward_to).map_err(anyhow::Error::msg)?.url, home::open(options).await?);
    args.source.as_ref().map(|name| session.source(name)).transpose()?;
    let signer = home::beside(options, &session)?;
    // The name of a bookmark is stored, so it does not follow the types' own formats.
    let pattern = args.event_type.as_ref().map_or("None".into(), |it| format!("Some(Pattern({:?}))", it.to_string()));
    let what = format!("{} {url} {:?} {pattern}", session.home.id(), args.source);
    let path = session.home.private_folder()?.join(format!("listen-{}.json", digest(&[what.as_bytes()])));
    let bookmark = if args.since.is_none() && path.exists() {
        serde_json::from_slice(&std::fs::read(&path)?)
            .with_context(|| format!("{} is damaged; add --since", path.display()))?
    } else {
        Bookmark::at(args.since.unwrap_or(session.now()))
    };
    let filter = Filter { source: args.source, event_type: args.event_type, ..Filter::default() };
    let mut listener = Listener { session: &session, signer: &signer, filter, url, bookmark };
    let mut shown = Shown { path, json: options.json };
    shown.save(&listener.bookmark)?;
    note(&format!(
        "Listening for events since {}, and sending copies to {}.\n\
         They are signed with this machine's secret: {}",
        listener.bookmark.since,
        address::redact(&listener.url),
        options.on_this_machine().command(&format!("destinations secret {FORWARD}"))
    ));
    tokio::select! {
        ended = listener.listen(&mut shown) => match ended? {},
        stopped = tokio::signal::ctrl_c() => Ok(stopped?),
    }
}

struct Shown {
    /// Where the bookmark is kept.
    path: PathBuf,
    json: bool,
}

impl Progress for Shown {
    fn copied(&mut self, copied: Copied) -> Result<()> {
        let Copied { source, id, event_type, status, error, received_at } = &copied;
        let answer = status.map(|status| format!("HTTP {status}")).or(error.clone()).unwrap_or_default();
        let at = received_at.timestamp().strftime("%TZ");
        Ok(report(self.json, &copied, &inline(&format!("{at}  {source} {event_type} {id}  {answer}")))?)
    }

    fn save(&mut self, bookmark: &Bookmark) -> Result<()> {
        private::replace(&self.path, &serde_json::to_vec(bookmark)?)
    }
}
