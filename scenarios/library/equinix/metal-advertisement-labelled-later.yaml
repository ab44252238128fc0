description: A user's advertisement has the name that ours needs, so a Service that is in no pool of the user's is warned. Once it has the label, it is used.
tags: [invalid]
provider: equinix
controller:
  env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}
requires: [lbsim-controller]
nodes: 1
steps:
  - apply:
      apiVersion: metallb.io/v1beta1
      kind: BGPAdvertisement
      metadata: {namespace: metallb-system, name: equinix-metal-bgp-adv}
      spec: {ipAddressPools: [office]}
  - cloud: {create: ips, with: {type: public_ipv4, quantity: 1, metro: da}, save: ip}
  - apply:
      apiVersion: metallb.io/v1beta1
      kind: IPAddressPool
      metadata: {namespace: metallb-system, name: office}
      spec: {addresses: ["${ip.address}/32"]}
  - service: {name: web, ports: [80]}
  - settle
  - service: {name: intranet, ports: [80], spec: {loadBalancerIP: "${ip.address}"}}
  - connect: {service: intranet, port: 80, reaches: [node-1]}
  - expect: {event: service/web, type: Warning, message: lacks the label}
  - patch:
      object: bgpadvertisement/metallb-system/equinix-metal-bgp-adv
      merge: {metadata: {labels: {cloud-provider: equinix-metal}}}
  - connect: {service: web, port: 80, reaches: [node-1]}
