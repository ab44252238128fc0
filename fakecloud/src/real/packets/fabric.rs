//! A router, and the namespaces that hang off it. No link leads to the host.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::path::PathBuf;

use ipnet::IpNet;

use super::namespace::Namespace;

/// Links have addresses from ranges that no fake gives out.
const LINKS: (Ipv4Addr, Ipv6Addr) =
    (Ipv4Addr::new(100, 64, 0, 0), Ipv6Addr::new(0xfd00, 0x64, 0, 0, 0, 0, 0, 0));

const SETTINGS: [(&str, &str); 6] = [
    ("ipv4/ip_forward", "1"),
    ("ipv6/conf/all/forwarding", "1"),
    ("ipv6/conf/default/accept_dad", "0"),
    // So that every probe of a burst hears that it is refused.
    ("ipv4/icmp_ratemask", "0"),
    // A proxy that is being replaced may still listen at an address that has gone.
    ("ipv4/ip_nonlocal_bind", "1"),
    ("ipv6/ip_nonlocal_bind", "1"),
];

/// A veth pair, by its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Link(u32);

impl Link {
    /// The addresses of the end that is nearer to the router, IPv4 first.
    pub fn upper(self) -> [IpAddr; 2] {
        self.addresses(1)
    }

    pub fn lower(self) -> [IpAddr; 2] {
        self.addresses(2)
    }

    fn addresses(self, end: u32) -> [IpAddr; 2] {
        let offset = 4 * self.0 + end;
        [
            Ipv4Addr::from_bits(LINKS.0.to_bits() + offset).into(),
            Ipv6Addr::from_bits(LINKS.1.to_bits() + u128::from(offset)).into(),
        ]
    }

    fn device(self) -> String {
        format!("link{}", self.0)
    }

    /// The one of the lower end's addresses through which `address` is reached.
    fn gateway_to(self, address: IpAddr) -> IpAddr {
        self.lower()[usize::from(address.is_ipv6())]
    }
}

pub struct Fabric {
    ip: PathBuf,
    router: Namespace,
    /// Each link with the namespace at its lower end.
    hosts: BTreeMap<Link, Namespace>,
    /// Which host has each address, beside those of the links.
    owners: BTreeMap<IpAddr, Link>,
    silenced: BTreeSet<Link>,
}

impl Fabric {
    pub fn new(ip: PathBuf) -> io::Result<Self> {
        let router = Namespace::new()?;
        router.set(&SETTINGS)?;
        let (hosts, owners, silenced) = Default::default();
        Ok(Self { ip, router, hosts, owners, silenced })
    }

    /// A new namespace, linked to the router or to the host `behind` which it is.
    pub fn add_host(&mut self, behind: Option<Link>) -> io::Result<Link> {
        let (host, link) = (Namespace::new()?, Link(self.hosts.len() as u32));
        host.set(&SETTINGS)?;
        let set_up = |device: &str, [v4, v6]: [IpAddr; 2]| {
            [
                format!("address add {v4}/30 dev {device}"),
                format!("address add {v6}/126 dev {device} nodad"),
                format!("link set {device} up"),
            ]
        };
        let mut above = vec![format!(
            "link add {} type veth peer name eth0 netns {}",
            link.device(),
            host.path().display()
        )];
        above.extend(set_up(&link.device(), link.upper()));
        self.run(behind, &above)?;
        let mut below = vec!["link set lo up".to_owned()];
        below.extend(set_up("eth0", link.lower()));
        below.extend(link.upper().map(|gateway| format!("route add default via {gateway}")));
        self.hosts.insert(link, host);
        self.run(Some(link), &below)?;
        if let Some(parent) = behind {
            self.run(
                None,
                &link
                    .lower()
                    .map(|address| format!("route add {address} via {}", parent.gateway_to(address))),
            )?;
            self.run(
                None,
                &link
                    .upper()
                    .map(|address| format!("route add {address} via {}", parent.gateway_to(address))),
            )?;
        }
        Ok(link)
    }

    pub fn host(&self, link: Link) -> &Namespace {
        &self.hosts[&link]
    }

    pub fn owner(&self, address: IpAddr) -> Option<Link> {
        self.owners.get(&address).copied()
    }

    /// Gives each address to its host, and takes all others away. Returns whether that changed anything.
    pub fn assign(&mut self, wanted: BTreeMap<IpAddr, Link>) -> io::Result<bool> {
        let mut lines = BTreeMap::<Option<Link>, Vec<String>>::new();
        for (address, link) in self.owners.iter().filter(|(address, link)| wanted.get(address) != Some(link))
        {
            lines
                .entry(Some(*link))
                .or_default()
                .push(format!("address del {} dev lo", IpNet::from(*address)));
            lines
                .entry(None)
                .or_default()
                .extend((!wanted.contains_key(address)).then(|| format!("route del {address}")));
        }
        for (address, link) in wanted.iter().filter(|(address, link)| self.owners.get(address) != Some(link))
        {
            lines.entry(Some(*link)).or_default().push(format!("address add {address} dev lo"));
            lines
                .entry(None)
                .or_default()
                .push(format!("route replace {address} via {}", link.gateway_to(*address)));
        }
        self.owners = wanted;
        lines.iter().rev().try_for_each(|(host, lines)| self.run(*host, lines))?;
        Ok(!lines.is_empty())
    }

    /// Drops whatever the host sends, as if it were switched off. Returns whether that changed anything.
    pub fn silence(&mut self, link: Link, is_silent: bool) -> io::Result<bool> {
        let changes = if is_silent { self.silenced.insert(link) } else { self.silenced.remove(&link) };
        if changes {
            let rule =
                [format!("rule {} iif {} blackhole", if is_silent { "add" } else { "del" }, link.device())];
            ["-4", "-6"].iter().try_for_each(|family| self.router.run_ip(&self.ip, &[family], &rule))?;
        }
        Ok(changes)
    }

    fn run(&self, host: Option<Link>, lines: &[String]) -> io::Result<()> {
        host.map_or(&self.router, |link| self.host(link)).run_ip(&self.ip, &[], lines)
    }
}

/// Whether a host can be given this address. A user's configuration may name any.
pub fn is_routable(address: IpAddr) -> bool {
    let is_special = match address {
        IpAddr::V4(v4) => v4.is_broadcast() || v4.is_link_local() || v4.octets()[0] == 0,
        IpAddr::V6(v6) => v6.is_unicast_link_local() || v6.to_ipv4_mapped().is_some(),
    };
    !(is_special || address.is_loopback() || address.is_unspecified() || address.is_multicast())
}
