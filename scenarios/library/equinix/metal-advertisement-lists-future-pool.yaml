description: A user's labelled advertisement lists a pool that is yet to come. The entry stays.
provider: equinix
requires: [lbsim-controller]
controller:
  env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}
nodes: 1
steps:
  - apply:
      apiVersion: metallb.io/v1beta1
      kind: BGPAdvertisement
      metadata: {namespace: metallb-system, name: tuned, labels: {cloud-provider: equinix-metal}}
      spec: {ipAddressPools: [office.example.com]}
  - service: {name: web, ports: [80]}
  - settle
  - expect:
      object: bgpadvertisement/metallb-system/tuned
      matches: {spec: {ipAddressPools: [default.web, office.example.com]}}
