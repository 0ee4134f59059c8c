//! The issuer: sending a browser to it, redeeming its code, and verifying its tokens.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use futures_util::future::BoxFuture;
use landfall_config::TeamConsole;
use landfall_gateway::http_client::client_builder;
use landfall_providers::Secret;
use openidconnect::core::{
    CoreAuthenticationFlow, CoreClient, CoreGenderClaim, CoreIdTokenVerifier, CoreJweContentEncryptionAlgorithm,
    CoreJwsSigningAlgorithm, CoreProviderMetadata,
};
use openidconnect::{
    AdditionalClaims, AsyncHttpClient, AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken,
    EndpointMaybeSet, EndpointNotSet, EndpointSet, HttpRequest, HttpResponse, IdToken, IssuerUrl, JsonWebTokenType,
    Nonce, OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope, SubjectIdentifier,
    TokenResponse, UserInfoClaims,
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio::sync::Mutex;
use tokio::time::Instant;
use url::Url;

/// How long the issuer's keys are trusted. One that it has withdrawn counts for no longer.
const KEYS_LIFE: Duration = Duration::from_secs(10 * 60);
/// The least time between two fetches, however many tokens name an unknown key.
const REFETCH_PAUSE: Duration = Duration::from_secs(10);
const TIME_LIMIT: Duration = Duration::from_secs(8);

type Client =
    CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointMaybeSet, EndpointMaybeSet>;
type Token = IdToken<OtherClaims, CoreGenderClaim, CoreJweContentEncryptionAlgorithm, CoreJwsSigningAlgorithm>;
type Discovered = Result<Arc<CoreProviderMetadata>, String>;
pub type Claims = Map<String, Value>;

#[derive(Debug, Serialize, Deserialize)]
struct OtherClaims {
    #[serde(flatten)]
    all: Claims,
}

impl AdditionalClaims for OtherClaims {}

/// In an error, says that the issuer is at fault and not the token.
#[derive(Debug, thiserror::Error)]
#[error("the issuer cannot be reached, or is not the one that is configured")]
pub struct Unreachable;

/// What a browser must bring back from the issuer.
#[derive(Serialize, Deserialize)]
pub struct Attempt {
    pub state: String,
    nonce: String,
    verifier: String,
}

pub struct Issuer {
    config: TeamConsole,
    redirect: RedirectUrl,
    http: Http,
    /// When it was last asked for its metadata and keys, and what it answered.
    discovered: Mutex<Option<(Instant, Discovered)>>,
}

impl Issuer {
    pub fn new(config: TeamConsole, redirect: String) -> Result<Self> {
        let http = Http(client_builder().timeout(TIME_LIMIT).build()?);
        Ok(Self { config, redirect: RedirectUrl::new(redirect)?, http, discovered: Mutex::default() })
    }

    async fn metadata(&self, oldest: Duration) -> Result<Arc<CoreProviderMetadata>> {
        let mut discovered = self.discovered.lock().await;
        let is_fresh = |at: &Instant, is_ok| at.elapsed() < if is_ok { oldest } else { REFETCH_PAUSE };
        let (_, found) = match discovered.take().filter(|(at, found)| is_fresh(at, found.is_ok())) {
            Some(known) => discovered.insert(known),
            None => {
                let found =
                    CoreProviderMetadata::discover_async(IssuerUrl::new(self.config.issuer.clone())?, &self.http).await;
                discovered
                    .insert((Instant::now(), found.map(Arc::new).map_err(|error| format!("{:#}", anyhow!(error)))))
            }
        };
        found.clone().map_err(|error| anyhow!(error).context(Unreachable))
    }

    async fn client(&self, secret: Option<Secret>) -> Result<Client> {
        let metadata = CoreProviderMetadata::clone(&*self.metadata(KEYS_LIFE).await?);
        let methods = metadata.token_endpoint_auth_methods_supported();
        let takes_basic = methods.is_none_or(|all| all.iter().any(|method| method.as_ref() == "client_secret_basic"));
        let secret = secret.map(|secret| ClientSecret::new(secret.expose().into()));
        let client = CoreClient::from_provider_metadata(metadata, ClientId::new(self.config.client_id.clone()), secret);
        let style = if takes_basic { AuthType::BasicAuth } else { AuthType::RequestBody };
        Ok(client.set_redirect_uri(self.redirect.clone()).set_auth_type(style))
    }

    /// Where to send a browser, and what it must come back with.
    pub async fn begin(&self) -> Result<(Url, Attempt)> {
        let ((challenge, verifier), client) = (PkceCodeChallenge::new_random_sha256(), self.client(None).await?);
        let own = self.config.scopes.iter().map(String::as_str).filter(|scope| !["openid", "email"].contains(scope));
        let (url, state, nonce) = client
            .authorize_url(CoreAuthenticationFlow::AuthorizationCode, CsrfToken::new_random, Nonce::new_random)
            .add_scopes(["email"].into_iter().chain(own).map(|scope| Scope::new(scope.into())))
            .set_pkce_challenge(challenge)
            .url();
        Ok((
            url,
            Attempt { state: state.into_secret(), nonce: nonce.secret().clone(), verifier: verifier.into_secret() },
        ))
    }

    /// The claims of whoever has come back from `attempt` with `code`.
    pub async fn redeem(&self, attempt: Attempt, code: String, secret: Option<Secret>) -> Result<Claims> {
        let client = self.client(secret).await?;
        let exchange = client.exchange_code(AuthorizationCode::new(code))?;
        let exchange = exchange.set_pkce_verifier(PkceCodeVerifier::new(attempt.verifier)).request_async(&self.http);
        let tokens = exchange.await.context("the issuer gave no token for the code")?;
        let token = tokens.id_token().context("the issuer gave no ID token")?.to_string();
        let mut claims = self.verify_for(&token, &[&self.config.client_id]).await?;
        ensure!(claims.get("nonce").is_some_and(|nonce| *nonce == attempt.nonce), "the token is for another login");

        // An issuer may keep these for its userinfo endpoint.
        let subject = SubjectIdentifier::new(claims["sub"].as_str().unwrap_or_default().into());
        if ["email", &self.config.groups_claim].iter().any(|name| !claims.contains_key(*name))
            && let Ok(request) = client.user_info(tokens.access_token().clone(), Some(subject))
        {
            match request.request_async::<OtherClaims, _, CoreGenderClaim>(&self.http).await {
                Ok(more) => add_claims(&mut claims, &more)?,
                Err(error) => {
                    tracing::warn!(error = format!("{:#}", anyhow!(error)), "the issuer's userinfo is not used")
                }
            }
        }
        Ok(claims)
    }

    /// The claims of a bearer token: an ID token, or an access token that is a JWT, and in either case for the console.
    pub async fn verify(&self, token: &str) -> Result<Claims> {
        self.verify_for(token, &Vec::from_iter([&self.config.client_id].into_iter().chain(&self.config.audience))).await
    }

    async fn verify_for(&self, token: &str, audiences: &[&String]) -> Result<Claims> {
        let token: Token = token.parse().ok().context("it is no JWT")?;
        let check = |metadata: Arc<CoreProviderMetadata>| {
            let results = audiences.iter().map(|audience| check(&token, &metadata, audience));
            results.reduce(|first, other| first.or_else(|error| other.or(Err(error)))).context("it has no audience")?
        };
        match check(self.metadata(KEYS_LIFE).await?) {
            // The issuer may have a new key.
            Err(_) => check(self.metadata(REFETCH_PAUSE).await?),
            claims => claims,
        }
    }
}

fn check(token: &Token, metadata: &CoreProviderMetadata, audience: &str) -> Result<Claims> {
    let (audience, issuer, keys) = (ClientId::new(audience.into()), metadata.issuer().clone(), metadata.jwks().clone());
    let types = ["jwt", "jose", "at+jwt"].map(|name| JsonWebTokenType::new(name.into()).normalize());
    // As a public client's, it takes no token that a shared secret has signed.
    let verifier = CoreIdTokenVerifier::new_public_client(audience, issuer, keys)
        .set_allowed_algs(metadata.id_token_signing_alg_values_supported().clone())
        .set_allowed_jose_types(types.into_iter().flatten())
        .set_other_audience_verifier_fn(|_| true);
    let claims = token.claims(&verifier, |_: Option<&Nonce>| Ok(()))?;
    Ok(serde_json::from_value(serde_json::to_value(claims)?)?)
}

/// The token's own claims count first. An address and whether it is verified come from one of the two.
fn add_claims(claims: &mut Claims, more: &UserInfoClaims<OtherClaims, CoreGenderClaim>) -> Result<()> {
    let mut more: Claims = serde_json::from_value(serde_json::to_value(more)?)?;
    if claims.get("email").is_some_and(|own| more.get("email") != Some(own)) {
        more.remove("email_verified");
    }
    more.append(claims);
    *claims = more;
    Ok(())
}

struct Http(reqwest::Client);

impl<'c> AsyncHttpClient<'c> for Http {
    type Error = io::Error;
    type Future = BoxFuture<'c, io::Result<HttpResponse>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        let call = async move {
            let answer = self.0.execute(request.try_into()?).await?;
            let mut response = HttpResponse::default();
            (*response.status_mut(), *response.headers_mut()) = (answer.status(), answer.headers().clone());
            *response.body_mut() = answer.bytes().await?.into();
            Ok::<_, reqwest::Error>(response)
        };
        Box::pin(async { call.await.map_err(io::Error::other) })
    }
}
