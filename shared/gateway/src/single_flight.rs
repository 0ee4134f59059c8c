//! One call whose result several deliveries wait for. A destination's keys could not take a call from each.

use anyhow::Result;
use tokio::sync::OnceCell;

pub(crate) struct SingleFlight<T>(OnceCell<Result<T, String>>);

impl<T> Default for SingleFlight<T> {
    fn default() -> Self {
        Self(OnceCell::new())
    }
}

impl<T: Clone> SingleFlight<T> {
    pub fn known(value: T) -> Self {
        Self(Ok(value).into())
    }

    /// The result of the first caller's `call`.
    pub async fn run(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        let result = self.0.get_or_init(|| async { call.await.map_err(|error| format!("{error:#}")) }).await;
        result.clone().map_err(anyhow::Error::msg)
    }

    pub fn has_failed(&self) -> bool {
        self.0.get().is_some_and(Result::is_err)
    }
}
