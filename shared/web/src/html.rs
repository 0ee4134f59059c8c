//! The small pieces that pages are made of. `html!` escapes each value, and nothing here undoes that.

use http::HeaderMap;
use landfall_core::Time;
use landfall_core::printable::{inline, safe};
use maud::{DOCTYPE, Markup, html};

/// What is in every page's `head`.
pub fn head(title: &str) -> Markup {
    html! {
        meta charset="utf-8";
        meta name="viewport" content="width=device-width, initial-scale=1";
        title { (title) " · Landfall" }
        link rel="icon" href="/icon.svg";
        link rel="stylesheet" href="/console.css";
    }
}

/// A page for somebody who is not logged in.
pub fn plain_page(title: &str, content: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" { head { (head(title)) } body { main { div.card.empty { h1 { (title) } (content) } } } }
    }
}

/// Whether a page's script asks, to refresh the live parts.
pub fn is_refresh(headers: &HeaderMap) -> bool {
    headers.contains_key("landfall-refresh")
}

/// A sender's value, with nothing in it that is invisible or turns the text around.
pub fn text(value: &str) -> String {
    safe(&inline(value))
}

/// A state, as a word and a colour.
pub fn badge(word: &str) -> Markup {
    let colour = match word {
        "delivered" | "active" | "done" => "delivered",
        "failed" | "given up" | "needs attention" | "removed" | "disabled" => "failed",
        "superseded" | "dismissed" | "erased" | "ignored" => word,
        "skipped" | "cancelled" => "ignored",
        _ => "pending",
    };
    html! { span class={"badge " (colour)} { (word) } }
}

pub fn when(time: Time) -> Markup {
    html! { time datetime=(time) title=(time) { (time.timestamp().strftime("%b %-d, %T")) } }
}

/// The same with its year, for a time that may be long ago.
pub fn date(time: Time) -> Markup {
    html! { time datetime=(time) title=(time) { (time.timestamp().strftime("%b %-d %Y, %T")) } }
}

/// A duration in milliseconds, in the unit that suits it.
pub fn span(millis: u64) -> String {
    match millis {
        ..1000 => format!("{millis} ms"),
        1000..120_000 => format!("{:.1} s", millis as f64 / 1e3),
        120_000..7_200_000 => format!("{} min", millis / 60_000),
        _ => format!("{:.1} h", millis as f64 / 3.6e6),
    }
}

/// 12345 as "12,345".
pub fn number(value: usize) -> String {
    match value / 1000 {
        0 => value.to_string(),
        thousands => format!("{},{:03}", number(thousands), value % 1000),
    }
}

pub fn counted(value: usize, one: &str, many: &str) -> String {
    format!("{} {}", number(value), if value == 1 { one } else { many })
}

pub fn empty(heading: &str, more: Markup) -> Markup {
    html! { div.card.empty { h2 { (heading) } (more) } }
}

/// Text to select, and a button that copies it.
pub fn copyable(value: &str) -> Markup {
    html! { span.copyable { code { (value) } button.quiet type="button" data-copy=(value) aria-label={"Copy " (value)} { "Copy" } } }
}

/// A button that posts to `url`.
pub fn action(url: &str, label: &str, is_primary: bool) -> Markup {
    html! { form method="post" action=(url) { button.primary[is_primary] data-key=(url) { (label) } } }
}
