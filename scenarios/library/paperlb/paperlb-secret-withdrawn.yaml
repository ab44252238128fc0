description: >-
  An object holds the updater's secret, as earlier releases left it. It loses that, and keeps its port and its record.
tags: [migration]
provider: paperlb
requires: [sim, lbsim-controller]
steps:
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancerConfig
      metadata: {name: edge, namespace: paperlb-system}
      spec: {default: true, host: 192.0.2.10, httpUpdaterURL: "${cloud.url}/api/v1/lb?token=made-up", portRange: {low: 9000, high: 9010}}
  - service: {name: tenant/web, ports: [80]}
  - settle
  - keep: {service: tenant/web, port: 80}
  - controller: stop
  - patch:
      object: loadbalancer/tenant/web
      merge:
        metadata:
          annotations:
            lbsim.dev/places: >-
              [{"host":"192.0.2.10","port":9000,"protocol":"TCP","url":"http://old.paperlb.invalid/api/v1/lb?token=older"},
              {"host":"192.0.2.10","port":9000,"protocol":"TCP","url":"${cloud.url}/api/v1/lb?token=made-up"}]
        spec: {httpUpdater: {url: "${cloud.url}/api/v1/lb?token=made-up"}}
  - controller: start
  - expect:
      object: loadbalancer/tenant/web
      matches:
        metadata: {annotations: {lbsim.dev/places: '[{"host":"192.0.2.10","port":9000,"protocol":"TCP","url":"${cloud.url}/api/v1/lb"}]'}}
        spec: {httpUpdater: {url: "${cloud.url}/api/v1/lb"}, port: 9000}
