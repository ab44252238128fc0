//! `lbsim completions`.

use clap_complete::Shell;

use super::output::say;

#[derive(clap::Args)]
pub struct Args {
    /// The shell to write them for
    shell: Shell,
}

pub fn run(args: &Args, command: &clap::Command) {
    // The generators would offer hidden subcommands too.
    let visible = command.get_subcommands().filter(|subcommand| !subcommand.is_hide_set()).cloned();
    let mut command = clap::Command::new("lbsim").version(env!("CARGO_PKG_VERSION")).subcommands(visible);
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "lbsim", &mut script);
    say(&String::from_utf8_lossy(&script));
}
