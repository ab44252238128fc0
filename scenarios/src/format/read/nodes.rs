//! Nodes, at the top of a file or in a step.

use std::collections::{BTreeMap, BTreeSet};

use super::fields::Fields;
use crate::format::error::Result;
use crate::format::yaml::{Kind, Node};
use crate::format::{Keyword, NodeSpec, Taint, TaintEffect, grammar, is_dns_label, limits};

pub fn all(node: &Node) -> Result<Vec<NodeSpec>> {
    if let Kind::Scalar { .. } = node.kind {
        return node.number(0, limits::NODES).map(NodeSpec::numbered);
    }
    let mut names = BTreeSet::new();
    node.each(|item| {
        let spec = one(item)?;
        if !names.insert(spec.name.clone()) {
            return Err(item.problem(format!("two nodes are named `{}`", spec.name)).help("rename one"));
        }
        if names.len() > limits::NODES {
            return Err(too_many(item));
        }
        Ok(spec)
    })
}

pub fn too_many(node: &Node) -> crate::format::error::Problem {
    node.problem(format!("more than {} nodes", limits::NODES)).help("use fewer")
}

pub fn one(node: &Node) -> Result<NodeSpec> {
    if let Kind::Scalar { .. } = node.kind {
        return name(node).map(NodeSpec::named);
    }
    let fields = Fields::new(node, "a node", grammar::NODE)?;
    let server = fields.read("server", Node::flag)?.unwrap_or(true);
    if !server {
        fields.forbid("private-networks", "`server: false`")?;
    }
    let private_networks =
        fields.read("private-networks", |node| node.number(0, limits::PRIVATE_NETWORKS))?;
    Ok(NodeSpec {
        name: name(fields.need("name")?)?,
        labels: fields.or_default("labels", labels)?,
        taints: fields.or_default("taints", |taints| taints.each(taint))?,
        zone: fields.read("zone", Node::string)?,
        control_plane: fields.or_default("control-plane", Node::flag)?,
        server,
        private_networks: private_networks.unwrap_or(1),
        provider_id: fields.read("provider-id", Node::string)?,
    })
}

fn name(node: &Node) -> Result<String> {
    let name = node.string()?;
    // The name is also the value of the hostname label, which holds 63 characters.
    if name.len() > 63 || !name.split('.').all(is_dns_label) {
        let help = "use up to 63 lower-case letters, digits, hyphens and dots";
        return Err(node.problem(format!("`{name}` is not the name of a node")).help(help));
    }
    Ok(name)
}

fn labels(node: &Node) -> Result<BTreeMap<String, String>> {
    let value = |node: &Node| if node.is_null() { Ok(String::new()) } else { node.string() };
    node.entries()?.iter().map(|entry| Ok((entry.name.to_string(), value(&entry.value)?))).collect()
}

fn taint(node: &Node) -> Result<Taint> {
    if let Kind::Scalar { text, .. } = &node.kind {
        return short_taint(text).ok_or_else(|| {
            let help = format!(
                "write `key=value:Effect`, where the effect is {}",
                TaintEffect::words().join(" or ")
            );
            node.mistyped("a taint").help(help)
        });
    }
    let fields = Fields::new(node, "a taint", grammar::TAINT)?;
    Ok(Taint {
        key: fields.need("key")?.string()?,
        value: fields.read("value", Node::string)?,
        effect: fields.need("effect")?.keyword("taint effect")?,
    })
}

/// The form that `kubectl taint` takes.
fn short_taint(text: &str) -> Option<Taint> {
    let (pair, effect) = text.rsplit_once(':')?;
    let (key, value) =
        pair.split_once('=').map_or((pair, None), |(key, value)| (key, Some(value.to_owned())));
    Some(Taint { key: key.to_owned(), value, effect: TaintEffect::from_word(effect)? })
}
