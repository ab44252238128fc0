use std::path::Path;
use std::process::ExitCode;

fn main() -> ExitCode {
    let mut args = std::env::args_os().map(|arg| arg.to_string_lossy().into_owned());
    // Kubermatic's operator always starts the image's `/lb-updater`, with no program's name.
    let is_updater = args.next().is_some_and(|path| Path::new(&path).ends_with("lb-updater"));
    lbsim_controller::main(is_updater.then(|| "nodeport".into()).into_iter().chain(args).collect())
}
