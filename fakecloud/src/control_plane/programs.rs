//! Finding the programs.

use std::env;
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};

use tokio::process::Command;

use super::Error;

pub const ETCD: &str = "etcd";
pub const API_SERVER: &str = "kube-apiserver";
pub const CONTROLLER_MANAGER: &str = "kube-controller-manager";

#[derive(Clone)]
pub struct Programs {
    pub etcd: PathBuf,
    pub api_server: PathBuf,
    pub controller_manager: PathBuf,
}

pub fn search_path() -> Vec<PathBuf> {
    let assets = env::var_os("KUBEBUILDER_ASSETS").map(PathBuf::from);
    assets.into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap_or_default())).collect()
}

impl Programs {
    pub fn find(directories: &[PathBuf]) -> Result<Self, Error> {
        // Absolute, because the children run in another directory.
        let locate = |name| {
            let mut candidates = directories.iter().filter_map(|directory| path::absolute(directory).ok());
            candidates
                .find_map(|directory| Some(directory.join(name)).filter(|path| is_executable(path)))
                .ok_or(name)
        };
        match [ETCD, API_SERVER, CONTROLLER_MANAGER].map(locate) {
            [Ok(etcd), Ok(api_server), Ok(controller_manager)] => {
                Ok(Self { etcd, api_server, controller_manager })
            }
            found => Err(Error::MissingPrograms(found.into_iter().filter_map(Result::err).collect())),
        }
    }

    /// The API server's watch cache relies on progress reports, which work from etcd 3.5.13.
    pub async fn etcd_supports_watch_cache(&self) -> bool {
        let Ok(output) = Command::new(&self.etcd).arg("--version").kill_on_drop(true).output().await else {
            return false;
        };
        let text = String::from_utf8_lossy(&output.stdout);
        let version = text.lines().find_map(|line| line.strip_prefix("etcd Version: ")).unwrap_or_default();
        version.split('.').map_while(|part| part.parse::<u32>().ok()).ge([3, 5, 13])
    }
}

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}
