//! Which program a command line names, and the help for it.

use std::path::Path;

use super::{VERSION, pre_delete};
use crate::providers::PROGRAMS;
use crate::runtime::program::{Command, Error, Program};

fn programs() -> impl Iterator<Item = &'static Program> {
    PROGRAMS.iter().chain([&pre_delete::PROGRAM])
}

pub fn find(name: &str) -> Result<&'static Program, Error> {
    programs().find(|program| program.name == name).ok_or_else(|| {
        let names = Vec::from_iter(PROGRAMS.iter().map(|program| program.name));
        Error::usage(format_args!("the first argument must be a program: {}", names.join(", ")))
    })
}

/// The program that the binary is when it is started by this path.
pub fn program_at(path: &str) -> Option<&'static str> {
    programs()
        .find(|program| program.alias.is_some_and(|alias| Path::new(path).ends_with(alias)))
        .map(|own| own.name)
}

/// `args` start with the program's name.
pub fn parse(args: &[String]) -> Result<Command, Error> {
    let program = find(args.first().map_or("", String::as_str));
    let has = |spellings: &[&str]| args.iter().any(|arg| spellings.contains(&arg.as_str()));
    if has(&["-h", "--help", "-help"]) {
        return Ok(Command::Print(program.map_or_else(|_| overview(), Program::help)));
    }
    if has(&["--version", "-version", "--version=true", "--version=raw"]) {
        return Ok(Command::Print(format!("lbsim-controller {VERSION}")));
    }
    (program?.parse)(&args[1..])
}

fn overview() -> String {
    let programs: String = programs().map(|entry| format!("  {:12}{}\n", entry.name, entry.about)).collect();
    format!(
        "A Kubernetes LoadBalancer controller\n\n\
         Usage: lbsim-controller PROGRAM [FLAGS]\n       lbsim-controller --version\n\n\
         Programs:\n{programs}\n\
         `lbsim-controller PROGRAM --help` lists a program's flags."
    )
}

impl Program {
    fn help(&self) -> String {
        let Self { name, about, environment, .. } = self;
        let own = if environment.is_empty() { String::new() } else { format!("  {environment}\n") };
        format!(
            "{about}\n\nUsage: lbsim-controller {name} [FLAGS]\n\n{}\n\
             Environment:\n{own}  HTTP_PROXY, HTTPS_PROXY, NO_PROXY, SSL_CERT_FILE, SSL_CERT_DIR",
            self.flags.help()
        )
    }
}
