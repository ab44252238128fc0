---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: loadbalancerconfigs.lb.paperlb.com
spec:
  group: lb.paperlb.com
  names:
    kind: LoadBalancerConfig
    listKind: LoadBalancerConfigList
    plural: loadbalancerconfigs
    singular: loadbalancerconfig
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: A proxy, and the ports on it that Services may be given.
            properties:
              default:
                description: Serves the Services that name no config. If several do, the oldest counts.
                type: boolean
              host:
                description: The IP address or DNS name that clients dial.
                type: string
              httpUpdaterURL:
                description: The complete URL of the proxy's updater.
                type: string
              portRange:
                description: The ports to give out, both ends included.
                properties:
                  high:
                    description: The last port.
                    maximum: 65535
                    type: integer
                  low:
                    description: The first port.
                    minimum: 1
                    type: integer
                type: object
            type: object
          status:
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: loadbalancers.lb.paperlb.com
spec:
  group: lb.paperlb.com
  names:
    kind: LoadBalancer
    listKind: LoadBalancerList
    plural: loadbalancers
    singular: loadbalancer
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.host
      name: Host
      type: string
    - jsonPath: .spec.port
      name: Port
      type: string
    - jsonPath: .spec.protocol
      name: Protocol
      type: string
    - jsonPath: .status.targetCount
      name: TargetCount
      type: string
    - jsonPath: .status.phase
      name: Status
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: One port on a proxy, and where it leads.
            properties:
              configName:
                description: The LoadBalancerConfig that this object was made from.
                type: string
              host:
                description: The IP address or DNS name that clients dial.
                type: string
              httpUpdater:
                description: What programs the proxy.
                properties:
                  url:
                    description: The complete URL.
                    type: string
                type: object
              port:
                description: The port that clients dial.
                type: integer
              protocol:
                description: TCP or UDP.
                type: string
              targets:
                description: Where connections go.
                items:
                  properties:
                    host:
                      description: An IP address or DNS name.
                      type: string
                    port:
                      description: The port on that host.
                      type: integer
                  type: object
                type: array
            type: object
          status:
            description: What the updater has accepted.
            properties:
              phase:
                default: PENDING
                description: READY once the updater has accepted the spec.
                enum:
                - PENDING
                - READY
                type: string
              targetCount:
                description: The number of targets in the last accepted push.
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
