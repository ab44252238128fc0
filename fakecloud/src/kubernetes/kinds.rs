//! The kinds of object that the server holds, and what sets each apart.

use std::sync::{Arc, LazyLock};

use serde_json::Value;

use super::shape::Shape;
use super::shapes;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BuiltinKind {
    /// Empty for the core group.
    pub group: &'static str,
    pub version: &'static str,
    pub kind: &'static str,
    pub plural: &'static str,
    pub namespaced: bool,
}

/// The kinds that exist before any CustomResourceDefinition is applied.
pub fn builtin_kinds() -> Vec<BuiltinKind> {
    let describe = |kind: &'static Arc<Kind>| BuiltinKind {
        group: &kind.group,
        version: &kind.version,
        kind: &kind.name,
        plural: &kind.plural,
        namespaced: kind.namespaced,
    };
    BUILTIN.iter().map(describe).collect()
}

/// Selects a kind's own rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Namespace,
    Node,
    Service,
    Endpoints,
    EndpointSlice,
    Event,
    ConfigMap,
    Secret,
    ServiceAccount,
    Pod,
    Lease,
    Deployment,
    DaemonSet,
    /// StatefulSets, ReplicaSets and ReplicationControllers.
    Replicated,
    /// Stored as it comes, but for its metadata.
    Opaque,
    Definition,
    Custom,
}

/// One served version of one resource.
#[derive(Debug)]
pub struct Kind {
    pub class: Class,
    pub group: String,
    pub version: String,
    pub api_version: String,
    pub name: String,
    pub plural: String,
    pub singular: String,
    pub short_names: Vec<String>,
    /// `plural.group`, which all versions share.
    pub resource: Arc<str>,
    pub namespaced: bool,
    pub has_status: bool,
    /// A custom resource's OpenAPI schema.
    pub schema: Value,
    /// What its definition wants `kubectl get` to show.
    pub printer_columns: Value,
    /// The version in which objects are stored, if it is another.
    pub stored_as: Option<Arc<Kind>>,
}

pub static BUILTIN: LazyLock<Vec<Arc<Kind>>> = LazyLock::new(|| {
    use Class::*;
    let table = [
        (Namespace, "v1", "Namespace", "namespaces ns"),
        (Node, "v1", "Node", "nodes no"),
        (Service, "v1", "Service", "services svc"),
        (Endpoints, "v1", "Endpoints", "endpoints ep"),
        (EndpointSlice, "discovery.k8s.io/v1", "EndpointSlice", "endpointslices"),
        (Event, "v1", "Event", "events ev"),
        (ConfigMap, "v1", "ConfigMap", "configmaps cm"),
        (Secret, "v1", "Secret", "secrets"),
        (ServiceAccount, "v1", "ServiceAccount", "serviceaccounts sa"),
        (Pod, "v1", "Pod", "pods po"),
        (Lease, "coordination.k8s.io/v1", "Lease", "leases"),
        (Deployment, "apps/v1", "Deployment", "deployments deploy"),
        (DaemonSet, "apps/v1", "DaemonSet", "daemonsets ds"),
        (Replicated, "apps/v1", "StatefulSet", "statefulsets sts"),
        (Replicated, "apps/v1", "ReplicaSet", "replicasets rs"),
        (Replicated, "v1", "ReplicationController", "replicationcontrollers rc"),
        (
            Definition,
            "apiextensions.k8s.io/v1",
            "CustomResourceDefinition",
            "customresourcedefinitions crd crds",
        ),
        (Opaque, "policy/v1", "PodDisruptionBudget", "poddisruptionbudgets pdb"),
        (Opaque, "autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers hpa"),
        (Opaque, "autoscaling/v1", "HorizontalPodAutoscaler", "horizontalpodautoscalers hpa"),
        (Opaque, "v1", "PersistentVolumeClaim", "persistentvolumeclaims pvc"),
        (Opaque, "networking.k8s.io/v1", "Ingress", "ingresses ing"),
        (Opaque, "networking.k8s.io/v1", "IngressClass", "ingressclasses"),
        (Opaque, "networking.k8s.io/v1", "NetworkPolicy", "networkpolicies netpol"),
        (Opaque, "rbac.authorization.k8s.io/v1", "Role", "roles"),
        (Opaque, "rbac.authorization.k8s.io/v1", "RoleBinding", "rolebindings"),
        (Opaque, "rbac.authorization.k8s.io/v1", "ClusterRole", "clusterroles"),
        (Opaque, "rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "clusterrolebindings"),
    ];
    let build = |(class, api_version, name, names): (Class, &str, &str, &str)| {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let (plural, short_names) = names.split_once(' ').unwrap_or((names, ""));
        Kind {
            short_names: short_names.split_whitespace().map(Into::into).collect(),
            namespaced: !matches!(class, Namespace | Node | Definition)
                && !name.starts_with("Cluster")
                && name != "IngressClass",
            has_status: matches!(
                class,
                Namespace | Node | Service | Pod | Deployment | DaemonSet | Replicated | Definition
            ) || matches!(group, "policy" | "autoscaling")
                || matches!(name, "PersistentVolumeClaim" | "Ingress"),
            ..Kind::new(class, group, version, name, plural)
        }
    };
    table.map(build).map(Arc::new).into()
});

impl Kind {
    pub fn new(class: Class, group: &str, version: &str, name: &str, plural: &str) -> Self {
        let core = group.is_empty();
        Self {
            class,
            group: group.into(),
            version: version.into(),
            api_version: if core { version.into() } else { format!("{group}/{version}") },
            name: name.into(),
            plural: plural.into(),
            singular: name.to_lowercase(),
            short_names: Vec::new(),
            resource: if core { plural.into() } else { format!("{plural}.{group}").into() },
            namespaced: true,
            has_status: false,
            schema: Value::Null,
            printer_columns: Value::Null,
            stored_as: None,
        }
    }

    /// Panics for [`Class::Custom`], which has no built-in kind.
    pub fn builtin(class: Class) -> &'static Arc<Kind> {
        BUILTIN.iter().find(|kind| kind.class == class).expect("every class but Custom is built in")
    }

    /// Such as `api/v1` or `apis/apps/v1`.
    pub fn root(&self) -> String {
        format!("{}/{}", if self.group.is_empty() { "api" } else { "apis" }, self.api_version)
    }

    pub fn shape(&self) -> &'static Shape {
        match self.class {
            Class::Namespace => &shapes::NAMESPACE,
            Class::Node => &shapes::NODE,
            Class::Service => &shapes::SERVICE,
            Class::Endpoints => &shapes::ENDPOINTS,
            Class::EndpointSlice => &shapes::ENDPOINT_SLICE,
            Class::Event => &shapes::EVENT,
            Class::ConfigMap => &shapes::CONFIG_MAP,
            Class::Secret => &shapes::SECRET,
            Class::Pod => &shapes::POD,
            Class::Lease => &shapes::LEASE,
            Class::Deployment | Class::DaemonSet | Class::Replicated => &shapes::WORKLOAD,
            Class::Definition => &shapes::DEFINITION,
            Class::ServiceAccount | Class::Opaque | Class::Custom => &shapes::ANY_OBJECT,
        }
    }

    /// What field selectors may name, besides the name and namespace.
    pub fn selectable_fields(&self) -> &'static [&'static str] {
        match self.class {
            Class::Namespace => &["status.phase"],
            Class::Node => &["spec.unschedulable"],
            Class::Service => &["spec.clusterIP", "spec.type"],
            Class::Secret => &["type"],
            Class::Pod => &["spec.nodeName", "spec.serviceAccountName", "status.phase", "status.podIP"],
            Class::Event => &[
                "involvedObject.apiVersion",
                "involvedObject.fieldPath",
                "involvedObject.kind",
                "involvedObject.name",
                "involvedObject.namespace",
                "involvedObject.resourceVersion",
                "involvedObject.uid",
                "reason",
                "reportingComponent",
                "source",
                "type",
            ],
            _ => &[],
        }
    }

    pub fn has_generation(&self) -> bool {
        use Class::*;
        matches!(self.class, EndpointSlice | Pod | Deployment | DaemonSet | Replicated | Definition | Custom)
            || self.group == "policy"
    }

    pub fn has_scale(&self) -> bool {
        matches!(self.class, Class::Deployment | Class::Replicated)
    }

    pub fn put_creates(&self) -> bool {
        matches!(self.class, Class::Service | Class::Endpoints | Class::Event | Class::Lease)
    }

    pub fn put_needs_version(&self) -> bool {
        matches!(self.class, Class::Lease | Class::Definition | Class::Custom)
    }

    pub fn delete_returns_object(&self) -> bool {
        matches!(self.class, Class::Service | Class::ServiceAccount | Class::Pod)
    }
}
