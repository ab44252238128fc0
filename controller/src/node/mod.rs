//! Node initialisation and life cycle, for a provider that knows the machine behind each Node.

mod controller;
mod object;
mod patches;
mod project;

use std::net::IpAddr;

pub use controller::Controller;
pub use object::{Node, PROVIDED_IP};
pub use project::ProjectError;

use crate::runtime::host::BoxError;
use crate::runtime::moment::Moment;

/// The machine behind a Node.
pub struct Instance {
    pub provider_id: String,
    pub hostname: String,
    pub kind: String,
    pub zone: String,
    pub region: String,
    pub addresses: Vec<InstanceAddress>,
    pub stopped: bool,
}

pub struct InstanceAddress {
    pub ip: IpAddr,
    pub public: bool,
}

pub trait Instances: Sync {
    /// Whether this provider ID is one of the provider's.
    fn recognises(&self, provider_id: &str) -> bool;

    /// The machine with the Node's provider ID or, if it has none, with its name, as of `since` or later.
    fn find(
        &self,
        node: &Node,
        since: Moment,
    ) -> impl Future<Output = Result<Option<Instance>, BoxError>> + Send;

    /// Whether the Node's machine is in the project, even if it is unfit for a Node.
    fn is_visible(&self, node: &Node, since: Moment) -> impl Future<Output = Result<bool, BoxError>> + Send {
        async move { Ok(self.find(node, since).await?.is_some()) }
    }

    /// Whether the provider says, right now and in so many words, that the machine does not exist.
    fn is_gone(&self, node: &Node) -> impl Future<Output = Result<bool, BoxError>> + Send;
}
