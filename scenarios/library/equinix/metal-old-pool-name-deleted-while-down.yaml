description: A Service is deleted during the upgrade from a release that left the namespace out of pool names. Its pool goes.
provider: equinix
requires: [lbsim-controller]
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - settle
  - expect: {cloud: ips, save: ip}
  - controller: stop
  - patch:
      object: configmap/metallb-system/config
      merge:
        data:
          config: |
            address-pools: [{name: web, protocol: bgp, addresses: ["${ip.address}/32"], auto-assign: false}]
  - hand-over: configmap/metallb-system/config
  - delete: service/web
  - controller: start
