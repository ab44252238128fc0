description: >-
  A hand-written object turns invalid, and someone moves its backend. The updater cannot be read back, so the port
  that was last pushed stays reserved until the object goes.
provider: paperlb
requires: [lbsim-controller]
nodes: 1
steps:
  - apply:
      - apiVersion: lb.paperlb.com/v1alpha1
        kind: LoadBalancerConfig
        metadata: {name: edge, namespace: paperlb-system}
        spec: {default: true, host: 192.0.2.10, httpUpdaterURL: "${cloud.url}/api/v1/lb", portRange: {low: 9000, high: 9000}}
      - apiVersion: lb.paperlb.com/v1alpha1
        kind: LoadBalancer
        metadata: {name: manual}
        spec:
          host: 192.0.2.10
          httpUpdater: {url: "${cloud.url}/api/v1/lb"}
          port: 9000
          protocol: TCP
          targets: [{host: 203.0.113.1, port: 8080}]
  - settle
  - patch: {object: loadbalancer/manual, merge: {spec: {port: 9001, targets: []}}}
  - settle
  - cloud: {update: backends, matches: {lbPort: 9000}, with: {lbPort: 9001}}
  - service: {name: web, ports: [80]}
  - settle
  - expect: {event: service/web, reason: NoFreePort}
  - delete: loadbalancer/manual
  - connect: {service: web, port: 80, reaches: [node-1]}
