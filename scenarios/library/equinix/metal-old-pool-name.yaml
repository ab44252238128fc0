description: An old release named a pool without the namespace. It goes with its Service all the same.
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
  - controller: start
  - settle
  - delete: service/web
