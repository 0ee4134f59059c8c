//! The API's document. `tests/console` tries the API itself.

use serde_json::Value;

const DOCUMENT: &str = "../docs/reference/openapi.json";

#[test]
fn the_manual_has_the_document_that_is_served() {
    let document = landfall_web::openapi();
    if std::env::var_os("LANDFALL_WRITE_SCHEMA").is_some() {
        std::fs::write(DOCUMENT, format!("{document:#}\n")).unwrap();
    }
    let saved: Value = serde_json::from_slice(&std::fs::read(DOCUMENT).unwrap()).unwrap();
    assert!(saved == document, "run this test with LANDFALL_WRITE_SCHEMA=1");
}
