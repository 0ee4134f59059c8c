//! Serves the team console and its API, behind the logins of the stack's issuer.

// The SDK's futures nest deeper than the default allows.
#![recursion_limit = "256"]

use lambda_http::tower::ServiceExt;
use lambda_http::{Error, Request, RequestExt, service_fn};
use landfall_aws::TimeoutProfile;
use landfall_functions::{own_stack, required, start};
use landfall_gateway::Services;
use landfall_gateway::log::request_span;
use tokio::sync::OnceCell;
use tracing::Instrument;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let (services, sdk) = start(TimeoutProfile::Worker, &[]).await?;
    let services = Services { scripts: landfall_script::load(&services.config), ..services };
    let (origin, router) = (required("LANDFALL_CONSOLE_URL")?, OnceCell::new());
    // Not at the start, since a first deploy publishes the manifest after the function.
    let build = || async { landfall_web::routes::team(own_stack::session(&services, &sdk).await?.into(), &origin) };
    let answer = |request: Request| {
        let (span, router) = (request_span(&request.lambda_context().request_id), &router);
        async move { Ok::<_, Error>(router.get_or_try_init(build).await?.clone().oneshot(request).await?) }
            .instrument(span)
    };
    lambda_http::run(service_fn(answer)).await
}
