//! `landfall console`

use landfall_web::auth::link;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use landfall_local::private;
use landfall_web::auth::Token;
use landfall_web::console;
use landfall_web::server::{listen, serve};
use serde_json::json;

use crate::home;
use crate::options::Options;
use crate::output::report;

const TOKEN_VARIABLE: &str = "LANDFALL_CONSOLE_TOKEN";

#[derive(clap::Args)]
pub struct Args {
    /// The loopback address to serve on
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8789")]
    listen: String,
}

pub async fn run(options: &Options, args: Args) -> Result<()> {
    let session = Arc::new(home::open(options).await?);
    let signer = if session.is_stack() { Arc::new(home::beside(options, &session)?) } else { session.clone() };
    let listener = listen(&args.listen).await?;
    let address = listener.local_addr()?;
    ensure!(
        address.ip().is_loopback(),
        "the console does not encrypt, so --listen must be on loopback, as in 127.0.0.1:8789"
    );
    let token = token(&session.home.private_folder()?)?;
    let link = link(address, &token);
    let started =
        json!({"url": format!("http://{address}/"), "console": link, "environment": session.home.environment()});
    report(options.json, &started, &format!("The console for the {} is at {link}", session.home.name()))?;
    serve(listener, console::router(session, signer, token)).await
}

/// The variable's, or else the one that is kept in the data folder.
pub fn token(folder: &Path) -> Result<Token> {
    let path = folder.join("console-token");
    let (text, place) = match std::env::var_os(TOKEN_VARIABLE).filter(|value| !value.is_empty()) {
        Some(value) => (value.to_string_lossy().into_owned(), TOKEN_VARIABLE.into()),
        None => {
            (private::read_or_create(&path, || Ok(Token::generate()?.expose().into()))?, path.display().to_string())
        }
    };
    Token::parse(&text)
        .with_context(|| format!("the console's token must be one line of ASCII; change or remove {place}"))
}
