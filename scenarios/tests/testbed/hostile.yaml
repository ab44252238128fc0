# Fails on purpose, with markup, terminal controls and a forged result wherever text can get in.
description: &hostile "</script><img src=x onerror=alert(1)><!-- ]]> \"&'\e]0;x\a\e[2J\x9b\r\u202e\uffff\nok    forged"
provider: cloudscale
steps:
  - service:
      name: web
      ports: [80]
      annotations: {k8s.cloudscale.ch/loadbalancer-name: "</script><img src=x onerror=alert(1)>", note: *hostile}
  - service: {name: bad, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-pool-algorithm: *hostile}}
  - apply: {apiVersion: v1, kind: Secret, metadata: {name: key}, data: {key: c2VjcmV0}}
  - apply:
      apiVersion: v1
      kind: Event
      metadata: {name: forged}
      type: Warning
      involvedObject: {kind: Service, namespace: default, name: *hostile}
      message: *hostile
  - settle
  - expect: {object: service/web, matches: {metadata: {annotations: {other: *hostile}}}, within: 1s}
