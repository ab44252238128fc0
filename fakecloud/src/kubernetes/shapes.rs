//! The fields of the built-in kinds.

use super::shape::Merge::{ByKey, Replace, Set};
use super::shape::Shape::{
    self, Any, Base64, Bool, Int32, Int64, IntOrText, List, Map, MicroTime, Open, Struct, Text, Time,
};
use super::shape::{always, field, optional};

const TEXTS: Shape = List(&Text, Replace);
const TEXT_MAP: Shape = Map(&Text);
const BY_NAME: Shape = List(&Open(&[]), ByKey("name"));
const BY_TYPE: Shape = List(&Open(&[]), ByKey("type"));

const OWNER: Shape = Struct(&[
    always("apiVersion", Text),
    always("kind", Text),
    always("name", Text),
    always("uid", Text),
    optional("controller", Bool),
    optional("blockOwnerDeletion", Bool),
]);

const METADATA: Shape = Struct(&[
    field("name", Text),
    field("generateName", Text),
    field("namespace", Text),
    field("uid", Text),
    field("resourceVersion", Text),
    field("generation", Int64),
    field("creationTimestamp", Time),
    field("deletionTimestamp", Time),
    optional("deletionGracePeriodSeconds", Int64),
    field("labels", TEXT_MAP),
    field("annotations", TEXT_MAP),
    field("ownerReferences", List(&OWNER, ByKey("uid"))),
    field("finalizers", List(&Text, Set)),
]);

const REFERENCE: Shape = Struct(&[
    field("apiVersion", Text),
    field("kind", Text),
    field("namespace", Text),
    field("name", Text),
    field("uid", Text),
    field("resourceVersion", Text),
    field("fieldPath", Text),
]);

pub const ANY_OBJECT: Shape =
    Open(&[field("apiVersion", Text), field("kind", Text), always("metadata", METADATA)]);

pub const NAMESPACE: Shape = Struct(&[
    field("apiVersion", Text),
    field("kind", Text),
    always("metadata", METADATA),
    always("spec", Struct(&[field("finalizers", TEXTS)])),
    always("status", Struct(&[field("phase", Text), field("conditions", BY_TYPE)])),
]);

pub const SERVICE: Shape = Struct(&[
    field("apiVersion", Text),
    field("kind", Text),
    always("metadata", METADATA),
    always("spec", SERVICE_SPEC),
    always("status", SERVICE_STATUS),
]);

const SERVICE_SPEC: Shape = Struct(&[
    field("type", Text),
    field("clusterIP", Text),
    field("externalName", Text),
    field("externalTrafficPolicy", Text),
    field("loadBalancerIP", Text),
    field("sessionAffinity", Text),
    optional("ipFamilyPolicy", Text),
    optional("internalTrafficPolicy", Text),
    optional("loadBalancerClass", Text),
    optional("trafficDistribution", Text),
    field("ports", List(&SERVICE_PORT, ByKey("port"))),
    field("selector", TEXT_MAP),
    field("clusterIPs", TEXTS),
    field("externalIPs", TEXTS),
    field("ipFamilies", TEXTS),
    field("loadBalancerSourceRanges", TEXTS),
    field("healthCheckNodePort", Int32),
    field("publishNotReadyAddresses", Bool),
    optional("allocateLoadBalancerNodePorts", Bool),
    optional(
        "sessionAffinityConfig",
        Struct(&[optional("clientIP", Struct(&[optional("timeoutSeconds", Int32)]))]),
    ),
]);

const SERVICE_PORT: Shape = Struct(&[
    field("name", Text),
    field("protocol", Text),
    optional("appProtocol", Text),
    always("port", Int32),
    field("nodePort", Int32),
    field("targetPort", IntOrText),
]);

const SERVICE_STATUS: Shape = Struct(&[
    always("loadBalancer", Struct(&[field("ingress", List(&INGRESS, Replace))])),
    field("conditions", List(&CONDITION, ByKey("type"))),
]);

const INGRESS: Shape = Struct(&[
    field("ip", Text),
    field("hostname", Text),
    optional("ipMode", Text),
    field("ports", List(&INGRESS_PORT, Replace)),
]);

const INGRESS_PORT: Shape =
    Struct(&[always("port", Int32), always("protocol", Text), optional("error", Text)]);

const CONDITION: Shape = Struct(&[
    always("type", Text),
    always("status", Text),
    always("reason", Text),
    always("message", Text),
    field("observedGeneration", Int64),
    always("lastTransitionTime", Time),
]);

pub const NODE: Shape = Struct(&[
    field("apiVersion", Text),
    field("kind", Text),
    always("metadata", METADATA),
    always("spec", NODE_SPEC),
    always("status", NODE_STATUS),
]);

const NODE_SPEC: Shape = Struct(&[
    field("providerID", Text),
    field("podCIDR", Text),
    field("podCIDRs", List(&Text, Set)),
    field("unschedulable", Bool),
    field("taints", List(&TAINT, Replace)),
]);

const TAINT: Shape =
    Struct(&[always("key", Text), field("value", Text), always("effect", Text), field("timeAdded", Time)]);

const NODE_STATUS: Shape = Struct(&[
    field("addresses", List(&NODE_ADDRESS, ByKey("type"))),
    field("conditions", List(&NODE_CONDITION, ByKey("type"))),
    field("capacity", Map(&Any)),
    field("allocatable", Map(&Any)),
    field("phase", Text),
    always("nodeInfo", NODE_INFO),
    always("daemonEndpoints", Struct(&[always("kubeletEndpoint", Struct(&[always("Port", Int32)]))])),
    field("images", List(&Open(&[]), Replace)),
    field("volumesAttached", List(&Open(&[]), Replace)),
    field("runtimeHandlers", List(&Open(&[]), Replace)),
    field("volumesInUse", TEXTS),
    optional("features", Open(&[])),
]);

const NODE_ADDRESS: Shape = Struct(&[always("type", Text), always("address", Text)]);

const NODE_CONDITION: Shape = Struct(&[
    always("type", Text),
    always("status", Text),
    field("reason", Text),
    field("message", Text),
    always("lastHeartbeatTime", Time),
    always("lastTransitionTime", Time),
]);

const NODE_INFO: Shape = Struct(&[
    always("architecture", Text),
    always("bootID", Text),
    always("containerRuntimeVersion", Text),
    always("kernelVersion", Text),
    always("kubeProxyVersion", Text),
    always("kubeletVersion", Text),
    always("machineID", Text),
    always("operatingSystem", Text),
    always("osImage", Text),
    always("systemUUID", Text),
]);

pub const ENDPOINTS: Shape = Struct(&[
    field("apiVersion", Text),
    field("kind", Text),
    always("metadata", METADATA),
    field("subsets", List(&SUBSET, Replace)),
]);

const SUBSET: Shape = Struct(&[
    field("addresses", List(&SUBSET_ADDRESS, Replace)),
    field("notReadyAddresses", List(&SUBSET_ADDRESS, Replace)),
    field("ports", List(&SUBSET_PORT, Replace)),
]);

const SUBSET_ADDRESS: Shape = Struct(&[
    always("ip", Text),
    field("hostname", Text),
    optional("nodeName", Text),
    optional("targetRef", REFERENCE),
]);

const SUBSET_PORT: Shape = Struct(&[
    field("name", Text),
    field("protocol", Text),
    optional("appProtocol", Text),
    always("port", Int32),
]);

pub const ENDPOINT_SLICE: Shape = Struct(&[
    field("apiVersion", Text),
    field("kind", Text),
    always("metadata", METADATA),
    always("addressType", Text),
    always("endpoints", List(&SLICE_ENDPOINT, Replace)),
    always("ports", List(&SLICE_PORT, Replace)),
]);

const SLICE_ENDPOINT: Shape = Struct(&[
    always("addresses", TEXTS),
    always(
        "conditions",
        Struct(&[optional("ready", Bool), optional("serving", Bool), optional("terminating", Bool)]),
    ),
    optional("hostname", Text),
    optional("nodeName", Text),
    optional("zone", Text),
    optional("targetRef", REFERENCE),
    optional("hints", Open(&[])),
]);

const SLICE_PORT: Shape = Struct(&[
    optional("name", Text),
    optional("protocol", Text),
    optional("appProtocol", Text),
    optional("port", Int32),
]);

pub const EVENT: Shape = Struct(&[
    field("apiVersion", Text),
    field("kind", Text),
    always("metadata", METADATA),
    always("involvedObject", REFERENCE),
    optional("related", REFERENCE),
    field("type", Text),
    field("reason", Text),
    field("message", Text),
    field("action", Text),
    always("reportingComponent", Text),
    always("reportingInstance", Text),
    always("source", Struct(&[field("component", Text), field("host", Text)])),
    field("count", Int32),
    always("firstTimestamp", Time),
    always("lastTimestamp", Time),
    always("eventTime", MicroTime),
    optional("series", Struct(&[field("count", Int32), always("lastObservedTime", MicroTime)])),
]);

pub const CONFIG_MAP: Shape = Struct(&[
    field("apiVersion", Text),
    field("kind", Text),
    always("metadata", METADATA),
    field("data", TEXT_MAP),
    field("binaryData", Map(&Base64)),
    optional("immutable", Bool),
]);

pub const SECRET: Shape = Struct(&[
    field("apiVersion", Text),
    field("kind", Text),
    always("metadata", METADATA),
    field("type", Text),
    field("data", Map(&Base64)),
    field("stringData", TEXT_MAP),
    optional("immutable", Bool),
]);

pub const LEASE: Shape = Struct(&[
    field("apiVersion", Text),
    field("kind", Text),
    always("metadata", METADATA),
    always("spec", LEASE_SPEC),
]);

const LEASE_SPEC: Shape = Struct(&[
    optional("holderIdentity", Text),
    optional("leaseDurationSeconds", Int32),
    optional("leaseTransitions", Int32),
    field("acquireTime", MicroTime),
    field("renewTime", MicroTime),
]);

pub const POD: Shape = Struct(&[
    field("apiVersion", Text),
    field("kind", Text),
    always("metadata", METADATA),
    always("spec", POD_SPEC),
    always("status", Open(&[field("phase", Text), field("podIP", Text), field("conditions", BY_TYPE)])),
]);

const POD_SPEC: Shape = Open(&[
    field("nodeName", Text),
    field("nodeSelector", TEXT_MAP),
    field("containers", List(&CONTAINER, ByKey("name"))),
    field("initContainers", List(&CONTAINER, ByKey("name"))),
    field("volumes", BY_NAME),
]);

const CONTAINER: Shape = Open(&[
    field("env", BY_NAME),
    field("ports", List(&Open(&[]), ByKey("containerPort"))),
    field("volumeMounts", List(&Open(&[]), ByKey("mountPath"))),
]);

pub const WORKLOAD: Shape = Struct(&[
    field("apiVersion", Text),
    field("kind", Text),
    always("metadata", METADATA),
    always("spec", WORKLOAD_SPEC),
    always("status", Open(&[field("conditions", BY_TYPE)])),
]);

const WORKLOAD_SPEC: Shape = Open(&[
    optional("replicas", Int32),
    always("template", Struct(&[always("metadata", METADATA), always("spec", POD_SPEC)])),
]);

pub const DEFINITION: Shape = Struct(&[
    field("apiVersion", Text),
    field("kind", Text),
    always("metadata", METADATA),
    always("spec", DEFINITION_SPEC),
    always("status", Open(&[])),
]);

const DEFINITION_SPEC: Shape = Open(&[
    always("group", Text),
    always("scope", Text),
    always(
        "names",
        Open(&[
            always("kind", Text),
            always("plural", Text),
            field("singular", Text),
            field("listKind", Text),
            field("shortNames", TEXTS),
        ]),
    ),
    always("versions", List(&DEFINITION_VERSION, Replace)),
]);

const DEFINITION_VERSION: Shape = Open(&[
    always("name", Text),
    always("served", Bool),
    always("storage", Bool),
    optional("schema", Struct(&[optional("openAPIV3Schema", Open(&[]))])),
    optional("subresources", Open(&[])),
]);
