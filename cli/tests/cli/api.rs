//! The API's document. `tests/console` tries the API itself.

use crate::output::assert_saved;

const DOCUMENT: &str = "../docs/reference/openapi.json";

#[test]
fn the_manual_has_the_document_that_is_served() {
    assert_saved(DOCUMENT, &landfall_web::openapi());
}
