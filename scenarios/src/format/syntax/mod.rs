//! The one definition of what a file may hold. The reader, the writer and the JSON Schema all come from it.
//!
//! `"enum": "NAME"` in a schema stands for words that only the vocabulary knows.

#[macro_use]
mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use self::values::{Optional, Scalar};
pub use self::values::{Text, Whole};
use crate::model::{Address, Api, EventType, KubernetesVersion, ObjectRef, Port, ProcessAction, Project};
use crate::model::{Requirement, ServiceName, TaintEffect, Times, limits};

pub const VERSION: usize = 1;

pub type Number<const LEAST: usize, const MOST: usize> = Option<Text<Whole<LEAST, MOST>>>;
pub type Count = Number<0, 1_000_000_000>;
pub type Time = Option<Text<Duration>>;
pub type Object = Map<String, Value>;

record! { File is "a scenario" {
    version: Number<1, VERSION> = "The version of the format: 1.",
    description: Option<String> = "The story, in a sentence or two.",
    #[schemars(with = "Option<Vec<Scalar>>")] tags: Option<Vec<String>> = "Words for --filter.",
    #[schemars(extend("enum" = "providers"))] provider: String = "The provider to fake, and the controller to run.",
    requires: Option<BTreeSet<Requirement>> = "Without these, the scenario is skipped.",
    #[schemars(extend("enum" = "checks"))] expect_failure: Option<String> = "The scenario passes only if this check fails.",
    #[expect(dead_code, reason = "it is written out before the file is read")]
    #[serde(skip_serializing)] #[schemars(extend("type" = ["object", "array"]))]
    matrix: Option<Value> = "One scenario for each combination of lists, or for each map of a list, with ${matrix.key}.",
    controller: Option<Controller> = "How the controller is started.",
    #[serde(flatten, skip_deserializing)] #[schemars(skip)] companion: BTreeMap<&'static str, Companion> = "Under the name of the companion.",
    cloud: Option<Cloud> = "How the fake provider behaves.",
    kubernetes: Option<Text<KubernetesVersion>> = "The version that the simulated cluster reports.",
    nodes: Option<Nodes> = "A count (3) or a list of nodes.",
    #[expect(dead_code, reason = "they are read one by one")]
    #[serde(skip_serializing)] #[schemars(with = "Vec<Step>")] steps: IgnoredAny = "Run in order.",
}}

record! { Controller is "`controller`" {
    #[schemars(with = "Option<Vec<Scalar>>")] args: Option<Vec<String>> = "Arguments, in the upstream controller's terms.",
    #[schemars(with = "Option<BTreeMap<String, Scalar>>")]
    env: Option<BTreeMap<String, String>> = "Environment variables. URLs and tokens are filled in.",
    replicas: Number<1, { limits::REPLICAS }> = "How many copies run (1).",
}}

record! { Companion is "the settings of a second program" {
    #[schemars(with = "Option<Vec<Scalar>>")] args: Option<Vec<String>> = "Its arguments.",
}}

record! { #[derive(Default)] Cloud is "`cloud`" {
    provisioning: Time = "How long a new load balancer takes.",
    delete_lag: Time = "How long a delete takes to have its effect.",
    child_changing: Time = "How long a write to a load balancer's child marks it as changing (0s).",
    latency: Time = "How long each request takes (seeded, under 50ms).",
    address_quota: Number<0, 1_000_000> = "How many public IPv4 addresses the project may hold.",
    #[serde(flatten, skip_deserializing)] #[schemars(skip)] options: BTreeMap<&'static str, Value> = "Those that only one provider reads.",
}}

forms! { Nodes is "scalar or not" { Count(Text<Whole<0, { limits::NODES }>>) = "", List(Vec<Node>) = "list", } }
forms! { Node is "scalar or not" { Name(String) = "", Full(NodeFields) = "map", } }
forms! { Taint is "scalar or not" { Short(String) = "", Full(TaintFields) = "map", } }

record! { #[derive(Default)] NodeFields is "a node" {
    name: String = "The name of the Node and of its server.",
    #[schemars(with = "Option<BTreeMap<String, Scalar>>")]
    labels: Option<BTreeMap<String, Option<String>>> = "Labels, beside kubernetes.io/hostname.",
    taints: Option<Vec<Taint>> = "Each a map, or key=value:Effect.",
    zone: Option<String> = "The server's zone.",
    control_plane: Option<bool> = "Whether it is labelled as part of the control plane.",
    server: Option<bool> = "Whether the provider has a server for it (true).",
    private_networks: Number<0, { limits::PRIVATE_NETWORKS }> = "How many private networks the server joins (1).",
    provider_id: Option<String> = "A providerID set from the start, as a kubelet flag would.",
}}

record! { TaintFields is "a taint" {
    key: String = "The taint's key.",
    #[schemars(with = "Option<Scalar>")] value: Option<String> = "The taint's value.",
    effect: TaintEffect = "The taint's effect.",
}}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename = "step", rename_all = "kebab-case")]
pub enum Step {
    /// Applies a LoadBalancer Service.
    Service(Service),
    /// Applies files or objects.
    Apply(#[schemars(extend("type" = ["string", "object", "array"]))] Value),
    /// Sends a JSON merge patch.
    Patch(Patch),
    /// Asks for an object's deletion, and does not wait.
    Delete(Text<ObjectRef>),
    /// Changes a node and its server.
    Node(NodeStep),
    /// Acts as another user of the provider's API.
    Cloud(CloudStep),
    /// Stops, starts or swaps the controller.
    Controller(ProcessAction),
    /// Restarts the controller with a token of this project.
    Token(Project),
    /// Copies the cluster's store, under this name.
    Snapshot(#[schemars(with = "Scalar")] String),
    /// Puts a snapshot back. The cloud stays as it is.
    Restore(#[schemars(with = "Scalar")] String),
    /// What steps wrote into this object stands for an earlier controller's work.
    HandOver(Text<ObjectRef>),
    /// Arms a fault.
    Fault(Fault),
    /// Lets time pass.
    Wait(Text<Duration>),
    /// Waits until the controller has nothing left to do.
    Settle(Option<Settle>),
    /// Names this moment, for `since`.
    Mark(#[schemars(with = "Scalar")] String),
    /// Waits until something holds.
    Expect(Expect),
    /// Waits until a new connection would reach exactly these nodes.
    Connect(Connect),
    /// Until `release`, new connections may fail only within these budgets.
    Keep(Keep),
    /// Takes the steps that another file lists.
    Include(Include),
    /// Takes steps several times.
    Repeat(Repeat),
    /// Disarms every fault.
    Heal,
    /// Ends every `keep`.
    Release,
}

forms! { Include is "scalar or not" { File(String) = "", Full(IncludeFields) = "map", } }

record! { IncludeFields is "`include`" {
    file: String = "A list of steps, relative to this file.",
    with: Option<Object> = "Values that it has as ${name}.",
}}

record! { Repeat is "`repeat`" {
    times: Number<0, { limits::STEPS }> = "How often; the variable counts from 1.",
    over: Option<Vec<Value>> = "Once for each of these.",
    r#as: Option<String> = "The name of the variable (item).",
    steps: Vec<Value> = "The steps, with ${item}.",
}}

record! { Service is "`service`" {
    name: Text<ServiceName> = "name or namespace/name.",
    ports: Option<Vec<Text<Port>>> = "Such as 80 or 53/udp; named tcp-80 and udp-53.",
    #[schemars(with = "Option<BTreeMap<String, String>>")] annotations: Option<Object> = "The Service's annotations.",
    spec: Option<Object> = "Merged on top of the generated spec.",
    pods: Option<Vec<String>> = "The nodes that run a ready pod (all).",
}}

record! { Patch is "`patch`" {
    object: Text<ObjectRef> = "kind/name or kind/namespace/name.",
    merge: Object = "The patch; null removes a key.",
}}

record! { #[derive(Default)] #[schemars(extend("minProperties" = 1, "maxProperties" = 1))] NodeStep is "`node`" {
    add: Option<Node> = "A node joins.",
    remove: Option<String> = "Removes the Node and its server.",
    not_ready: Option<String> = "The Node stops being Ready.",
    ready: Option<String> = "The Node is Ready again.",
    stop: Option<String> = "Stops the server.",
    start: Option<String> = "Starts the server.",
    crash: Option<String> = "Stops the server, and waits while the Node goes on looking Ready.",
    cordon: Option<String> = "No new pod goes to the Node.",
    uncordon: Option<String> = "Pods may go to the Node again.",
    drain: Option<String> = "Cordons the Node, evicts its pods as their budgets allow, and waits until they are gone.",
}}

forms! { CloudStep is "this `cloud` step" { Create(Create) = "create", Update(Update) = "update", Delete(Delete) = "delete", } }

record! { Create is "this `cloud` step" {
    #[schemars(extend("enum" = "collections"))] create: String = "Creates a resource.",
    with: Object = "The provider's own request body.",
    owner: Option<Text<ServiceName>> = "Hands the resource to this Service, present or future.",
    optional: Option<bool> = "A refusal is then no failure.",
    save: Option<String> = "Keeps the resource as ${name.path.to.field}.",
}}

record! { Update is "this `cloud` step" {
    #[schemars(extend("enum" = "collections"))] update: String = "Changes every match.",
    matches: Option<Object> = "A partial pattern.",
    with: Object = "The provider's own request body.",
    optional: Option<bool> = "No match, or a refusal, is then no failure.",
    save: Option<String> = "Keeps the first match as ${name.path.to.field}.",
}}

record! { Delete is "this `cloud` step" {
    #[schemars(extend("enum" = "collections"))] delete: String = "Deletes every match.",
    matches: Option<Object> = "A partial pattern.",
    optional: Option<bool> = "No match, or a refusal, is then no failure.",
    save: Option<String> = "Keeps the first match as ${name.path.to.field}.",
}}

record! { Fault is "`fault`" {
    #[schemars(extend("enum" = "processes"))] process: Option<String> = "Whose requests are affected (controller).",
    api: Option<Api> = "Whose requests these are (cloud).",
    request: Option<String> = "A method, WRITE or ANY, and a path in which * is a segment and ** any number.",
    watch: Option<String> = "The resource whose watches are affected, such as services.",
    #[schemars(extend("anyOf" = [{"type": "integer"}, {"enum": "effects"}]))] effect: Text<String> = "An HTTP status, or a name.",
    by: Time = "For delay, late, rate-limit and lag.",
    skip: Number<0, { u32::MAX as usize }> = "How many matching requests pass first (0).",
    times: Option<Text<Times>> = "How often it fires (1).",
    #[schemars(with = "Option<f64>", range(min = 0, max = 1))] chance: Option<Value> = "The probability of firing at each match.",
    optional: Option<bool> = "Whether it may never fire.",
}}

record! { Settle is "`settle`" {
    within: Time = "How long it may take (15m simulated, 2m on a real cluster).",
}}

forms! { Expect is "this `expect` step" {
    Object(ExpectObject) = "object", Cloud(ExpectCloud) = "cloud", Event(ExpectEvent) = "event",
    Requests(ExpectRequests) = "requests", Log(ExpectLog) = "log",
}}

record! { ExpectObject is "this `expect` step" {
    object: Text<ObjectRef> = "kind/name or kind/namespace/name.",
    matches: Option<Object> = "A partial pattern.",
    absent: Option<bool> = "The object must not exist.",
    save: Option<String> = "Keeps the object as ${name.path.to.field}.",
    within: Time = "How long it may take (15m simulated, 2m on a real cluster).",
    r#for: Time = "How long it must then last.",
}}

record! { ExpectCloud is "this `expect` step" {
    #[schemars(extend("enum" = "collections"))] cloud: String = "Resources, as the provider shows them.",
    matches: Option<Object> = "A partial pattern.",
    count: Count = "Exactly this many (at least one).",
    at_most: Count = "No more than this many.",
    save: Option<String> = "Keeps the first match as ${name.path.to.field}.",
    within: Time = "How long it may take.",
    r#for: Time = "How long it must then last.",
}}

record! { ExpectEvent is "this `expect` step" {
    event: Text<ObjectRef> = "The object that the Event is about.",
    r#type: Option<EventType> = "The Event's type.",
    reason: Option<String> = "The Event's reason.",
    #[schemars(with = "Option<Scalar>")] message: Option<String> = "A substring of its message.",
    save: Option<String> = "Keeps the first match as ${name.path.to.field}.",
    within: Time = "How long it may take.",
    r#for: Time = "How long it must then last.",
}}

record! { ExpectRequests is "this `expect` step" {
    requests: String = "A request pattern. Judged once, at this moment.",
    api: Option<Api> = "Whose requests these are (cloud).",
    #[schemars(with = "Option<Scalar>")] since: Option<String> = "Counts from this mark (the start).",
    count: Count = "Exactly this many (at least one).",
    at_most: Count = "No more than this many.",
}}

record! { ExpectLog is "this `expect` step" {
    #[schemars(with = "Scalar")] log: String = "A substring of the controller's log or output.",
    within: Time = "How long it may take.",
}}

record! { Connect is "`connect`" {
    service: Text<ServiceName> = "name or namespace/name.",
    port: Text<Port> = "The Service's port, such as 80 or 53/udp.",
    from: Option<Text<Address>> = "The client's address.",
    to: Option<Text<Address>> = "The address to connect to (the published one).",
    reaches: Vec<String> = "Exactly the nodes that would serve it.",
    within: Time = "How long it may take.",
    r#for: Time = "How long it must then last.",
}}

record! { Keep is "`keep`" {
    service: Text<ServiceName> = "name or namespace/name.",
    port: Text<Port> = "The Service's port, such as 80 or 53/udp.",
    from: Option<Text<Address>> = "The client's address.",
    to: Option<Text<Address>> = "The address to connect to (the published one).",
    downtime: Time = "How long in all no target may answer (0s).",
    degraded: Time = "How long in all some targets may be dead (any time).",
}}

record! { KnownFailure is "a known failure" {
    scenario: String = "The name of the scenario that fails.",
    check: String = "The check that it fails.",
    message: Option<String> = "A substring of what was expected or found.",
    explored: Option<String> = "Also covers this provider's runs of explore and sweep.",
    sometimes: Option<bool> = "Whether it fails under some seeds only.",
}}

/// What the key of a map is for, by the name that messages have for the map.
pub fn describe(what: &str, key: &str) -> String {
    let mut generator = schemars::SchemaGenerator::default();
    generator.subschema_for::<(File, KnownFailure)>();
    let mut maps = generator.definitions().iter().filter(|(name, _)| name.starts_with(what));
    maps.find_map(|(_, map)| map["properties"][key]["description"].as_str()).unwrap_or_default().into()
}
