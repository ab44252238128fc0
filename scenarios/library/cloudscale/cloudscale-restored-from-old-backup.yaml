description: >-
  When ten Services vanish together, as after a restore of etcd, their load balancers are reported and kept.
tags: [safety]
provider: cloudscale
steps:
  - service: {name: s0, ports: [80]}
  - service: {name: s1, ports: [80]}
  - service: {name: s2, ports: [80]}
  - service: {name: s3, ports: [80]}
  - service: {name: s4, ports: [80]}
  - service: {name: s5, ports: [80]}
  - service: {name: s6, ports: [80]}
  - service: {name: s7, ports: [80]}
  - service: {name: s8, ports: [80]}
  - service: {name: s9, ports: [80]}
  - settle
  - controller: stop
  - patch: {object: service/s0, merge: {metadata: {finalizers: null}}}
  - delete: service/s0
  - patch: {object: service/s1, merge: {metadata: {finalizers: null}}}
  - delete: service/s1
  - patch: {object: service/s2, merge: {metadata: {finalizers: null}}}
  - delete: service/s2
  - patch: {object: service/s3, merge: {metadata: {finalizers: null}}}
  - delete: service/s3
  - patch: {object: service/s4, merge: {metadata: {finalizers: null}}}
  - delete: service/s4
  - patch: {object: service/s5, merge: {metadata: {finalizers: null}}}
  - delete: service/s5
  - patch: {object: service/s6, merge: {metadata: {finalizers: null}}}
  - delete: service/s6
  - patch: {object: service/s7, merge: {metadata: {finalizers: null}}}
  - delete: service/s7
  - patch: {object: service/s8, merge: {metadata: {finalizers: null}}}
  - delete: service/s8
  - patch: {object: service/s9, merge: {metadata: {finalizers: null}}}
  - delete: service/s9
  - controller: start
  - expect: {cloud: load-balancers, count: 10, for: 1m}
