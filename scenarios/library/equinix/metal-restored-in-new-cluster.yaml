description: A Service is restored into a rebuilt cluster. It keeps the address that the old cluster reserved for it.
provider: equinix
requires: [lbsim-controller]
nodes: 1
steps:
  - cloud:
      create: ips
      with:
        type: public_ipv4
        quantity: 1
        metro: da
        tags:
          - usage=cloud-provider-equinix-metal-auto
          - service=grOt6dAM0WQqTUIOZw1s2Y60hJou4P9m1mieZFyOsz8=
          - cluster=00000000-0000-4000-8000-000000000003
      save: ip
  - service: {name: web, ports: [80], annotations: {lbsim.dev/assigned-ip: "${ip.address}"}, spec: {loadBalancerIP: "${ip.address}"}}
  - connect: {service: web, port: 80, to: "${ip.address}", reaches: [node-1]}
  - settle
  - expect: {cloud: ips, count: 1}
