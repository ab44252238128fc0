//! What each of MetalLB's BGP backends asks of custom resources.

use std::sync::Arc;

use super::config::{Config, Peer, repeated};
use super::inventory::Inventory;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Backend {
    /// From 0.16, where peers for different nodes do not have to agree.
    #[default]
    Frr,
    /// From 0.13.2 to 0.15.
    OldFrr,
    Native,
}

impl Backend {
    pub(super) fn check(self, config: &Config, cluster: &Inventory) -> Result<(), String> {
        match self {
            Self::Native => match config.peers().iter().find(|peer| peer.needs_frr) {
                Some(peer) => {
                    Err(format!("the peer {} has a setting that native BGP mode lacks", peer.address))
                }
                None => Ok(()),
            },
            Self::Frr if cluster.nodes().next().is_some() => {
                let by_node = config.peers_by_node(cluster);
                by_node.values().try_for_each(|peers| check_together(peers, " selecting the same node"))
            }
            Self::Frr => check_together(config.peers(), " selecting the same node"),
            Self::OldFrr => check_together(config.peers(), ""),
        }
    }
}

/// Controllers tell the refusal of a repeated address by MetalLB's words, `duplicate BGPPeers`.
fn check_together(peers: &[Arc<Peer>], scope: &str) -> Result<(), String> {
    if let Some(peer) = repeated(peers, |peer| peer.address) {
        return Err(format!("FRR takes no duplicate BGPPeers{scope}, and {} is there twice", peer.address));
    }
    match peers
        .windows(2)
        .find(|pair| (pair[0].my_asn, pair[0].router_id) != (pair[1].my_asn, pair[1].router_id))
    {
        Some(pair) => Err(format!(
            "FRR needs one myASN and routerID for all peers{scope}, and {} differs from {}",
            pair[1].address, pair[0].address
        )),
        None => Ok(()),
    }
}
