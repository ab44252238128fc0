fn main() -> std::process::ExitCode {
    lbsim::cli_main()
}
