//! The processor, with the handlers that every build has.

fn main() -> Result<(), lambda_http::Error> {
    landfall_functions::processor::run(landfall_handlers::App::new())
}
