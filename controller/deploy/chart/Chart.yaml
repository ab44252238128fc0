apiVersion: v2
name: lbsim-controller
description: A Kubernetes LoadBalancer controller, proven in simulation
type: application
version: 0.1.0
appVersion: 0.1.0
