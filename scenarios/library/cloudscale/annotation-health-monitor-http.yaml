description: HTTP options are patched in place. Only a new HTTP version needs a new monitor.
tags: [annotation, live-change]
provider: cloudscale
steps:
  - service:
      name: web
      ports: [80]
      annotations:
        k8s.cloudscale.ch/loadbalancer-health-monitor-type: http
        k8s.cloudscale.ch/loadbalancer-health-monitor-http: '{"url_path": "/healthz", "method": "HEAD"}'
  - settle
  - expect: {cloud: health-monitors, matches: {http: {url_path: /healthz, method: HEAD}}, save: monitor}
  - service:
      name: web
      ports: [80]
      annotations:
        k8s.cloudscale.ch/loadbalancer-health-monitor-type: http
        k8s.cloudscale.ch/loadbalancer-health-monitor-http: '{"url_path": "/ready", "method": "GET", "expected_codes": ["200-204"]}'
  - expect:
      cloud: health-monitors
      matches: {uuid: "${monitor.uuid}", http: {url_path: /ready, method: GET, expected_codes: [200-204]}}
  - service:
      name: web
      ports: [80]
      annotations:
        k8s.cloudscale.ch/loadbalancer-health-monitor-type: http
        k8s.cloudscale.ch/loadbalancer-health-monitor-http: '{"version": "1.0"}'
  - expect: {cloud: health-monitors, matches: {uuid: {$not: "${monitor.uuid}"}, http: {version: "1.0", url_path: /}}}
