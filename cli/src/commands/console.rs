//! `landfall console`

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use landfall_admin::secrets::set_console_secret;
use landfall_local::private;
use landfall_web::auth::{Token, link};
use landfall_web::routes;
use landfall_web::server::{listen, serve};
use serde_json::json;

use crate::options::Options;
use crate::output::report;
use crate::{home, prompt};

const TOKEN_VARIABLE: &str = "LANDFALL_CONSOLE_TOKEN";

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Log in through the issuer of the team console, in place of a token, to try its settings
    #[arg(long)]
    login: bool,
    /// The loopback address to serve on
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8789")]
    listen: String,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Store the team console's client secret, if its issuer gives it one
    Secret,
}

pub async fn run(options: &Options, args: Args) -> Result<()> {
    let session = Arc::new(home::open(options).await?);
    if let Some(Command::Secret) = args.command {
        set_console_secret(&session, &prompt::secret("Client secret")?).await?;
        return Ok(report(
            options.json,
            &json!({"console": "client_secret"}),
            "Stored the team console's client secret.",
        )?);
    }
    let listener = listen(&args.listen).await?;
    let address = listener.local_addr()?;
    ensure!(
        address.ip().is_loopback(),
        "the console does not encrypt, so --listen must be on loopback, as in 127.0.0.1:8789"
    );
    let (url, environment) = (format!("http://{address}/"), session.home.environment());
    if args.login {
        let router = routes::team(session.clone(), &url)?;
        let text = format!("The team console is at {url}. Its issuer must allow the redirect URI {url}auth/callback");
        report(options.json, &json!({"url": url, "console": url, "environment": environment}), &text)?;
        return serve(listener, router).await;
    }
    let signer = if session.is_stack() { Arc::new(home::beside(options, &session)?) } else { session.clone() };
    let token = token(&session.home.private_folder()?)?;
    let link = link(address, &token);
    let started = json!({"url": url, "console": link, "environment": environment});
    report(options.json, &started, &format!("The console for the {} is at {link}", session.home.name()))?;
    serve(listener, routes::local(session, signer, token)).await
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
