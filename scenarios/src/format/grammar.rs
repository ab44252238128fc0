//! The keys of every map in a scenario file. The reader accepts these and no others; the JSON Schema describes them.

use Shape::*;

use super::{
    Api, EventType, Keyword, MetalLbBackend, Process, ProcessAction, Project, Provider, Requirement,
    TaintEffect,
};

pub struct Key {
    pub name: &'static str,
    pub required: bool,
    pub shape: Shape,
    pub doc: &'static str,
}

pub type Keys = &'static [Key];

pub enum Shape {
    Text,
    /// Text, or a number or boolean that is read as it was written.
    Scalar,
    Flag,
    Whole,
    Fraction,
    Time,
    /// Any map.
    Object,
    Collection,
    Check,
    Words(fn() -> Vec<&'static str>),
    ListOf(&'static Shape),
    MapOf(&'static Shape),
    Record(Keys),
    /// One of several records, told apart by their first keys.
    Variants(&'static [Keys]),
    /// A map with exactly one of these keys.
    OneKeyOf(Keys),
    Either(&'static [Shape]),
}

const fn must(name: &'static str, shape: Shape, doc: &'static str) -> Key {
    Key { name, required: true, shape, doc }
}

const fn may(name: &'static str, shape: Shape, doc: &'static str) -> Key {
    Key { name, required: false, shape, doc }
}

pub const VERSION: u32 = 1;

pub const SCENARIO: Keys = &[
    may("version", Whole, "The version of the format: 1."),
    may("description", Text, "The story, in a sentence or two."),
    may("tags", ListOf(&Scalar), "Words for --filter."),
    must("provider", Words(Provider::words), "The provider to fake, and the controller to run."),
    may("controller", Record(CONTROLLER), "How the controller is started."),
    may("nodeport", Record(NODEPORT), "Also runs the nodeport updater."),
    may("cloud", Record(CLOUD), "How the fake provider behaves."),
    may("kubernetes", Scalar, "The version that the simulated cluster reports."),
    may("nodes", Either(&[Whole, ListOf(&NAME_OR_NODE)]), "A count (3) or a list of nodes."),
    may("requires", ListOf(&Words(Requirement::words)), "Without these, the scenario is skipped."),
    may("expect-failure", Check, "The scenario passes only if this check fails."),
    must("steps", ListOf(&Either(&[Words(|| BARE_STEPS.to_vec()), OneKeyOf(STEPS)])), "Run in order."),
];

pub const CONTROLLER: Keys = &[
    may("args", ListOf(&Scalar), "Arguments, in the upstream controller's terms."),
    may("env", MapOf(&Scalar), "Environment variables. URLs and tokens are filled in."),
    may("replicas", Whole, "How many copies run (1)."),
];

pub const NODEPORT: Keys = &[may("args", ListOf(&Scalar), "The updater's arguments.")];

pub const CLOUD: Keys = &[
    may("provisioning", Time, "How long a new load balancer takes."),
    may("delete-lag", Time, "How long a delete takes to have its effect."),
    may("child-changing", Time, "How long a write to a load balancer's child marks it as changing (0s)."),
    may("latency", Time, "How long each request takes (seeded, under 50ms)."),
    may("address-quota", Whole, "How many public IPv4 addresses the project may hold."),
    may("max-prefix", Whole, "How many prefixes a BGP session may announce (10)."),
    may(
        "bgp-under-review",
        Flag,
        "Whether the project's BGP awaits review, so that no session opens (false).",
    ),
    may(
        "metallb-backend",
        Words(MetalLbBackend::words),
        "How MetalLB with custom resources speaks BGP (frr).",
    ),
    may("speakers-only", Flag, "Whether MetalLB or kube-vip only announces, and writes no status (false)."),
];

const NAME_OR_NODE: Shape = Either(&[Text, Record(NODE)]);

pub const NODE: Keys = &[
    must("name", Text, "The name of the Node and of its server."),
    may("labels", MapOf(&Scalar), "Labels, beside kubernetes.io/hostname."),
    may("taints", ListOf(&Either(&[Text, Record(TAINT)])), "Each a map, or key=value:Effect."),
    may("zone", Text, "The server's zone."),
    may("control-plane", Flag, "Whether it is labelled as part of the control plane."),
    may("server", Flag, "Whether the provider has a server for it (true)."),
    may("private-networks", Whole, "How many private networks the server joins (1)."),
    may("provider-id", Text, "A providerID set from the start, as a kubelet flag would."),
];

pub const TAINT: Keys = &[
    must("key", Text, "The taint's key."),
    may("value", Scalar, "The taint's value."),
    must("effect", Words(TaintEffect::words), "The taint's effect."),
];

pub const BARE_STEPS: &[&str] = &["settle", "heal", "release"];

pub const STEPS: Keys = &[
    may("service", Record(SERVICE), "Applies a LoadBalancer Service."),
    may("apply", Either(&[Text, Object, ListOf(&Either(&[Text, Object]))]), "Applies files or objects."),
    may("patch", Record(PATCH), "Sends a JSON merge patch."),
    may("delete", Text, "Asks for an object's deletion, and does not wait."),
    may("node", OneKeyOf(NODE_STEP), "Changes a node and its server."),
    may("cloud", Variants(CLOUD_STEP), "Acts as another user of the provider's API."),
    may("controller", Words(ProcessAction::words), "Stops, starts or swaps the controller."),
    may("nodeport", Words(ProcessAction::words), "Stops, starts or swaps the nodeport updater."),
    may("token", Words(Project::words), "Restarts the controller with a token of this project."),
    may("snapshot", Scalar, "Copies the cluster's store, under this name."),
    may("restore", Scalar, "Puts a snapshot back. The cloud stays as it is."),
    may("hand-over", Text, "What steps wrote into this object stands for an earlier controller's work."),
    may("fault", Record(FAULT), "Arms a fault."),
    may("wait", Time, "Lets time pass."),
    may("settle", Record(SETTLE), "Waits until the controller has nothing left to do."),
    may("mark", Scalar, "Names this moment, for `since`."),
    may("expect", Variants(EXPECT), "Waits until something holds."),
    may("connect", Record(CONNECT), "Waits until a new connection would reach exactly these nodes."),
    may("keep", Record(KEEP), "Until `release`, new connections may fail only within these budgets."),
];

pub const SERVICE: Keys = &[
    must("name", Text, "name or namespace/name."),
    may("ports", ListOf(&Scalar), "Such as 80 or 53/udp; named tcp-80 and udp-53."),
    may("annotations", MapOf(&Text), "The Service's annotations."),
    may("spec", Object, "Merged on top of the generated spec."),
    may("pods", ListOf(&Text), "The nodes that run a ready pod (all)."),
];

const OBJECT: Key = must("object", Text, "kind/name or kind/namespace/name.");

pub const PATCH: Keys = &[OBJECT, must("merge", Object, "The patch; null removes a key.")];

pub const NODE_STEP: Keys = &[
    may("add", NAME_OR_NODE, "A node joins."),
    may("remove", Text, "Removes the Node and its server."),
    may("not-ready", Text, "The Node stops being Ready."),
    may("ready", Text, "The Node is Ready again."),
    may("stop", Text, "Stops the server."),
    may("start", Text, "Starts the server."),
];

const MATCHES: Key = may("matches", Object, "A partial pattern.");
const SAVE: Key = may("save", Text, "Keeps the first match as ${name.path.to.field}.");
const WITH: Key = must("with", Object, "The provider's own request body.");
const OPTIONAL: Key = may("optional", Flag, "No match, or a refusal, is then no failure.");
const WITHIN: Key = may("within", Time, "How long it may take (15m simulated, 2m on a real cluster).");
const FOR: Key = may("for", Time, "How long it must then last.");
const COUNT: Key = may("count", Whole, "Exactly this many (at least one).");
const AT_MOST: Key = may("at-most", Whole, "No more than this many.");
const API: Key = may("api", Words(Api::words), "Whose requests these are (cloud).");

pub const CLOUD_STEP: &[Keys] = &[
    &[
        must("create", Collection, "Creates a resource."),
        WITH,
        may("owner", Text, "Hands the resource to this Service, present or future."),
        OPTIONAL,
        SAVE,
    ],
    &[must("update", Collection, "Changes every match."), MATCHES, WITH, OPTIONAL, SAVE],
    &[must("delete", Collection, "Deletes every match."), MATCHES, OPTIONAL, SAVE],
];

pub const EFFECTS: &[&str] = &[
    "lose-request",
    "lose-reply",
    "hang",
    "garble",
    "delay",
    "late",
    "crash-before",
    "crash-after",
    "html-404",
    "rate-limit",
    "empty",
    "omit",
    "stale",
    "null-fields",
    "missing-fields",
];
pub const WATCH_EFFECTS: &[&str] = &["lag", "drop", "expire", "silent"];

pub const FAULT: Keys = &[
    API,
    may("process", Words(Process::words), "Whose requests are affected (controller)."),
    may("request", Text, "A method, WRITE or ANY, and a path in which * is a segment and ** any number."),
    may("watch", Text, "The resource whose watches are affected, such as services."),
    must(
        "effect",
        Either(&[Whole, Words(|| [EFFECTS, WATCH_EFFECTS].concat())]),
        "An HTTP status, or a name.",
    ),
    may("by", Time, "For delay, late, rate-limit and lag."),
    may("skip", Whole, "How many matching requests pass first (0)."),
    may("times", Either(&[Whole, Words(|| vec!["always"])]), "How often it fires (1)."),
    may("chance", Fraction, "The probability of firing at each match."),
    may("optional", Flag, "Whether it may never fire."),
];

pub const SETTLE: Keys = &[WITHIN];

pub const EXPECT: &[Keys] = &[
    &[OBJECT, MATCHES, may("absent", Flag, "The object must not exist."), SAVE, WITHIN, FOR],
    &[
        must("cloud", Collection, "Resources, as the provider shows them."),
        MATCHES,
        COUNT,
        AT_MOST,
        SAVE,
        WITHIN,
        FOR,
    ],
    &[
        must("event", Text, "The object that the Event is about."),
        may("type", Words(EventType::words), "The Event's type."),
        may("reason", Text, "The Event's reason."),
        may("message", Scalar, "A substring of its message."),
        SAVE,
        WITHIN,
        FOR,
    ],
    &[
        must("requests", Text, "A request pattern. Judged once, at this moment."),
        API,
        may("since", Scalar, "Counts from this mark (the start)."),
        COUNT,
        AT_MOST,
    ],
    &[must("log", Scalar, "A substring of the controller's log or output."), WITHIN],
];

const PROBED: Key = must("service", Text, "name or namespace/name.");
const PORT: Key = must("port", Scalar, "The Service's port, such as 80 or 53/udp.");
const FROM: Key = may("from", Text, "The client's address.");
const TO: Key = may("to", Text, "The address to connect to (the published one).");

pub const KEEP: Keys = &[
    PROBED,
    PORT,
    FROM,
    TO,
    may("downtime", Time, "How long in all no target may answer (0s)."),
    may("degraded", Time, "How long in all some targets may be dead (any time)."),
];

pub const KNOWN_FAILURE: Keys = &[
    must("scenario", Text, "The name of the scenario that fails."),
    must("check", Check, "The check that it fails."),
    may("message", Scalar, "A substring of what was expected or found."),
    may("explored", Words(Provider::words), "Also covers this provider's runs of explore and sweep."),
    may("sometimes", Flag, "Whether it fails under some seeds only."),
];

pub const CONNECT: Keys = &[
    PROBED,
    PORT,
    FROM,
    TO,
    must("reaches", ListOf(&Text), "Exactly the nodes that would serve it."),
    WITHIN,
    FOR,
];
