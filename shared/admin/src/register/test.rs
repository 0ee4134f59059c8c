//! Having Properly send a test, and reading its log for the result.

use std::time::Duration;

use landfall_config::filter::Pattern;
use schemars::JsonSchema;
use serde::Serialize;

use super::Subscribed;
use crate::Notice;
use crate::vendors::ProviderAccount;
use crate::vendors::properly::{Logged, Properly};

/// Properly gives an attempt ten seconds, and makes the second after thirty.
const TIME_LIMIT: Duration = Duration::from_secs(25);
/// The contract's own example comes first.
const KNOWN_TYPES: [&str; 3] = ["property.create", "comment.new", "jobRequest.completed"];

/// A type that the subscription takes, if we know one.
fn event_name(filters: &[String]) -> &str {
    let takes = |name: &&str| filters.iter().flat_map(|filter| filter.parse()).any(|p: Pattern| p.matches(name));
    let exact = filters.iter().map(String::as_str).filter(|filter| !filter.ends_with('*'));
    KNOWN_TYPES.into_iter().chain(exact).find(takes).unwrap_or(KNOWN_TYPES[0])
}

/// What the provider's log says of a test.
#[derive(Serialize, JsonSchema)]
pub struct TestLog {
    /// The provider's id for the delivery.
    pub delivery: String,
    /// Its status there.
    pub status: String,
    /// What its last attempt was answered.
    pub http_status: Option<u16>,
    /// The error or the start of the answer.
    pub detail: Option<String>,
    /// Whether it has arrived.
    #[serde(skip)]
    pub is_delivered: bool,
}

/// Has a test sent through the subscription, and waits a while for its first attempt.
pub async fn test(account: &ProviderAccount<'_>, subscribed: &Subscribed, deliver: bool) -> crate::Result<TestLog> {
    let (session, properly, id) = (account.session, Properly(account.client.clone()), &subscribed.subscription);
    let (name, deliver) = (event_name(&subscribed.events), deliver || !session.is_stack());
    let delivery = session.ops.request_test(account.source, name, deliver, properly.fire_test(id, name)).await?;
    session.tell(Notice::Progress(match deliver {
        true => format!("Your destinations get a {name} event with the origin test."),
        false => "The test is only recorded. Add --deliver for your destinations to get one.".into(),
    }));

    let (deadline, mut row) = (session.now() + TIME_LIMIT, None::<Logged>);
    while row.as_ref().is_none_or(|row| row.status == "pending" && row.attempts.is_empty()) && session.now() < deadline
    {
        tokio::time::sleep(Duration::from_secs(1)).await;
        let look = |logged: Logged| {
            let is_other = logged.id != delivery;
            row = (!is_other).then_some(logged);
            is_other
        };
        properly.read_log(id, look).await?;
    }
    let attempt = row.as_ref().and_then(|row| row.attempts.last());
    Ok(TestLog {
        delivery,
        status: row.as_ref().map_or("not in the log yet", |row| &row.status).into(),
        http_status: attempt.and_then(|attempt| attempt.response_code),
        detail: attempt.and_then(|attempt| attempt.error_message.clone().or(attempt.response_snippet.clone())),
        is_delivered: row.as_ref().is_some_and(Logged::is_delivered),
    })
}
