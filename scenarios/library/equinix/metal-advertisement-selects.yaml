description: A user's labelled advertisement picks its pools by selector. The controller's pools are added to it.
tags: [live-change]
provider: equinix
requires: [lbsim-controller]
controller:
  env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - settle
  - keep: {service: web, port: 80}
  - apply:
      apiVersion: metallb.io/v1beta1
      kind: BGPAdvertisement
      metadata: {namespace: metallb-system, name: tuned, labels: {cloud-provider: equinix-metal}}
      spec: {ipAddressPoolSelectors: [{matchLabels: {site: office}}], localPref: 50}
  - expect: {object: bgpadvertisement/metallb-system/equinix-metal-bgp-adv, absent: true}
  - expect: {object: bgpadvertisement/metallb-system/tuned, matches: {spec: {ipAddressPools: [default.web]}}}
