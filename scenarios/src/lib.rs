//! A simulation-first testbed for Kubernetes LoadBalancer controllers.
