use std::process::ExitCode;

fn main() -> ExitCode {
    lbsim_controller::main(
        std::env::args_os().skip(1).map(|arg| arg.to_string_lossy().into_owned()).collect(),
    )
}
