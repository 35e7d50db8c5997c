//! The `arcprof` command.

fn main() -> std::process::ExitCode {
    arcprof::run_command_line()
}
