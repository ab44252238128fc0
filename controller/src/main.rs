use std::process::ExitCode;

fn main() -> ExitCode {
    let mut args = std::env::args_os().map(|arg| arg.to_string_lossy().into_owned());
    let implied = args.next().and_then(|path| lbsim_controller::program_at(&path));
    lbsim_controller::main(implied.map(String::from).into_iter().chain(args).collect())
}
