description: Reservations of packet-ccm name no cluster. One that no Service here holds is neither used nor released.
tags: [upstream-fault-2, adoption]
provider: equinix
requires: [lbsim-controller]
controller:
  args: [--cloud-provider=packet]
steps:
  - cloud:
      create: ips
      with:
        type: public_ipv4
        quantity: 1
        facility: da11
        details: Packet Kubernetes CCM auto-generated for Load Balancer
        tags: [usage=packet-ccm-auto, service=grOt6dAM0WQqTUIOZw1s2Y60hJou4P9m1mieZFyOsz8=]
      save: theirs
  - controller: restart
  - service: {name: web, ports: [80]}
  - settle
  - expect: {cloud: ips, count: 2}
  - delete: service/web
  - settle
  - expect: {cloud: ips, matches: {id: "${theirs.id}"}, count: 1}
