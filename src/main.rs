fn main() -> std::process::ExitCode {
    pi_lua::cli::main()
}
