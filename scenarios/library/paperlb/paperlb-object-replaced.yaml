description: >-
  One write changes the URL and drops the record and the finalizer. The backend still leaves the old updater.
tags: [objects]
provider: paperlb
requires: [lbsim-controller]
steps:
  # A crash right after the write must leave the backend behind, as nothing then says where it is. So that sweeps do
  # not charge that to the controller, the backend is there first, and the assertion is on requests.
  - cloud:
      create: backends
      with: {backendName: default_manual, lbPort: 9000, upstreamServers: [{host: 203.0.113.1, port: 8080}]}
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancer
      metadata: {name: manual}
      spec:
        httpUpdater: {url: "${cloud.url}/api/v1/lb"}
        host: 192.0.2.10
        port: 9000
        protocol: TCP
        targets: [{host: 203.0.113.1, port: 8080}]
  - settle
  - patch:
      object: loadbalancer/manual
      merge:
        metadata: {annotations: null, finalizers: null}
        spec: {httpUpdater: {url: "${cloud.url}/second/api/v1/lb"}}
  - expect: {cloud: backends, matches: {updater: "${cloud.url}/second/api/v1/lb"}, count: 1}
  - settle
  - expect: {requests: DELETE /api/v1/lb, count: 1}
