//! Finding the programs.

use std::path::PathBuf;

use tokio::process::Command;

use super::Error;
use crate::real::process::locate;

pub const ETCD: &str = "etcd";
pub const API_SERVER: &str = "kube-apiserver";
pub const CONTROLLER_MANAGER: &str = "kube-controller-manager";

#[derive(Clone)]
pub struct Programs {
    pub etcd: PathBuf,
    pub api_server: PathBuf,
    pub controller_manager: PathBuf,
}

impl Programs {
    pub fn find(directories: &[PathBuf]) -> Result<Self, Error> {
        let [etcd, api_server, controller_manager] =
            locate([ETCD, API_SERVER, CONTROLLER_MANAGER], directories).map_err(Error::MissingPrograms)?;
        Ok(Self { etcd, api_server, controller_manager })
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
