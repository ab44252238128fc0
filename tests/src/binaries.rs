//! The workspace's programs. `cargo test` builds no other package's binaries, so cargo is asked for them.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use escargot::CargoBuild;

pub fn lbsim() -> Command {
    static PATH: LazyLock<PathBuf> = LazyLock::new(|| build("lbsim"));
    Command::new(&*PATH)
}

pub fn controller() -> Command {
    static PATH: LazyLock<PathBuf> = LazyLock::new(|| build("lbsim-controller"));
    Command::new(&*PATH)
}

fn build(name: &str) -> PathBuf {
    // Selecting one package would resolve other features, and so rebuild the dependencies.
    let mut build = CargoBuild::new().arg("--workspace").bin(name).current_release();
    // Cargo sets these for a test, and ring's build script runs again when they change.
    for (variable, _) in std::env::vars_os() {
        let name = variable.to_string_lossy();
        if name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_") {
            build = build.env_remove(&variable);
        }
    }
    build.run().unwrap_or_else(|error| panic!("cannot build {name}: {error}")).path().to_owned()
}
