fn main() -> std::process::ExitCode {
    pi_lua::command_line()
}
