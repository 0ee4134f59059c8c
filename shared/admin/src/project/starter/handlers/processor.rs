//! The Lambda function that runs your handlers.

fn main() -> std::process::ExitCode {
    landfall_app::processor(handlers::app())
}
