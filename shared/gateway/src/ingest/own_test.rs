//! The tests that Landfall sends itself, which no stranger can pass a request off as.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::HeaderName;
use landfall_core::label::digest;
use landfall_providers::{Provider, Request, Secret};
use serde_json::json;

use crate::drill::DrillEvent;

/// Holds a test's options and their signature under the source's secret.
const HEADER: HeaderName = HeaderName::from_static("landfall-test");
const DRILL: &str = "drill=";

/// A test that Landfall sends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OwnTest {
    /// Whether destinations get it.
    pub deliver: bool,
    /// Whether its body is a sample's.
    pub is_sample: bool,
    /// What it is in a drill, if it is part of one.
    pub drill: Option<DrillEvent>,
}

impl OwnTest {
    fn options(self) -> String {
        // A release that knows no drill takes this for a test that is not to be delivered.
        let action = match self.drill {
            Some(event) => format!("{DRILL}{}", json!(event)),
            None => if self.deliver { "deliver" } else { "record" }.into(),
        };
        format!("{action},{}", if self.is_sample { "sample" } else { "body" })
    }

    fn message(options: &str, request: &Request) -> String {
        format!("landfall-test {}", digest(&[options.as_bytes(), &request.body]))
    }

    /// Marks `request`, which `secret` has signed, as this test. None if `secret` cannot sign.
    pub fn mark(self, provider: &Provider, secret: &Secret, request: &mut Request) -> Option<()> {
        let options = self.options();
        let proof = provider.prove(secret, Self::message(&options, request).as_bytes())?;
        request.headers.insert(HEADER, format!("{options} {}", BASE64_STANDARD.encode(proof)).parse().ok()?);
        Some(())
    }

    /// The test that `request` is, which verified with `secret`. A mark that does not hold is ignored.
    pub(super) fn read(provider: &Provider, secret: &Secret, request: &Request) -> Option<Self> {
        let (options, proof) = request.headers.get(HEADER)?.to_str().ok()?.split_once(' ')?;
        let (message, proof) = (Self::message(options, request), BASE64_STANDARD.decode(proof).ok()?);
        let (action, body) = options.rsplit_once(',')?;
        let drill = action.strip_prefix(DRILL).and_then(|json| serde_json::from_str(json).ok());
        let test = Self { deliver: action == "deliver", is_sample: body == "sample", drill };
        provider.is_proven(secret, message.as_bytes(), &proof).then_some(test)
    }
}
