//! What the testbed knows about each provider: how to set it up, and what a right outcome is.

mod ccm;
pub mod cloudscale;
mod selector;

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;

use http::Method;
use lbsim_fakecloud::clock::Clock;
use lbsim_fakecloud::cloud::{self, Cloud};
use lbsim_fakecloud::network::Network;
use serde_json::Value;

use crate::checks::Check;
use crate::checks::settled::Assessment;
use crate::format::{self, Scenario};
use crate::journal::View;
use crate::objects::{Node, Service};

/// `None` for a provider that the format names and this version lacks.
pub fn find(provider: format::Provider) -> Option<&'static dyn Provider> {
    match provider {
        format::Provider::Cloudscale => Some(&cloudscale::Cloudscale),
        format::Provider::Equinix | format::Provider::Paperlb => None,
    }
}

pub struct CloudSetup {
    pub seed: u64,
    pub clock: Clock,
    pub settings: cloud::Settings,
    pub network: Network,
    pub observer: cloud::Observer,
}

/// A request that another user of the provider's API would make.
pub struct CloudCall {
    pub method: Method,
    pub path: String,
    pub body: Option<Value>,
}

pub trait Provider: Sync {
    /// The origin of the fake's API. Its host name can never resolve: only the front door knows it.
    fn url(&self) -> &'static str;
    fn start_cloud(&self, setup: CloudSetup) -> Arc<dyn Cloud>;
    fn routes(&self) -> Vec<(Method, String)>;
    fn controller_env(&self) -> BTreeMap<String, String>;
    fn auth_header(&self) -> (&'static str, String);
    fn provider_id(&self, server_id: &str) -> String;
    fn rules(&self, scenario: &Scenario, kubernetes_minor: u32) -> Arc<dyn Rules>;

    fn id_of(&self, collection: &str, resource: &Value) -> String;
    /// The error says what `with` lacks.
    fn create(&self, collection: &str, with: &Value) -> Result<CloudCall, String>;
    fn update(&self, collection: &str, resource: &Value, with: &Value) -> Vec<CloudCall>;
    fn delete(&self, collection: &str, resource: &Value) -> CloudCall;
}

/// The right outcome under one scenario's settings, worked out without the controller's help.
pub trait Rules: Send + Sync {
    /// Whether this Service is the controller's to serve.
    fn claims(&self, service: &Service) -> bool;
    /// Whether it is not, but bears a finalizer that the controller has to lift.
    fn cleans_up_unclaimed(&self, service: &Service) -> bool;
    /// Whether Nodes join uninitialised, for the controller to finish.
    fn initialises_nodes(&self) -> bool;
    fn selects_another_address(&self, before: &Service, after: &Service) -> bool;
    /// The addresses that are lost when this resource is deleted.
    fn addresses_of(&self, collection: &str, resource: &Value) -> Vec<IpAddr>;
    /// Where clients arrive for a Service that publishes only a hostname.
    fn addresses_behind_hostname(&self, service: &Service, view: &View) -> Vec<IpAddr>;
    fn server_may_exist(&self, node: &Node, view: &View) -> bool;
    /// `foreign-untouched`, for the cloud.
    fn foreign_resources(&self) -> Box<dyn Check>;
    fn assess(&self, view: &View) -> Assessment;
    /// Called each time that the run has settled, for rules that compare with how things were.
    fn settled(&self, view: &View);
    /// What the cloud holds for a Service, without ids or anything allocated, in a fixed order.
    fn outline(&self, view: &View) -> BTreeMap<format::ServiceName, Vec<String>>;
}

/// The last value of a Go-style flag.
pub fn flag_value<'a>(args: &'a [String], flag: &str) -> Option<&'a str> {
    args.iter().enumerate().rev().find_map(|(index, arg)| {
        match arg.strip_prefix('-')?.trim_start_matches('-').strip_prefix(flag)? {
            "" => args.get(index + 1).map(String::as_str),
            rest => rest.strip_prefix('='),
        }
    })
}
