//! The `landfall` command with your handlers. The installed one runs this where it needs them.

fn main() -> std::process::ExitCode {
    landfall_app::cli(handlers::app())
}
