# The controller and a fake cloud in one pod. Its only provider address is that pod's loopback.
image: {tag: ci, pullPolicy: Never}
cloudscale:
  apiUrl: http://127.0.0.1:8080/
# kind's Nodes have no servers in the fake cloud, and a class leaves them alone.
loadBalancerClass: example.com/lbsim
# A second replica would have a fake cloud of its own.
kind: Deployment
replicas: 1
hostNetwork: false
extraContainers:
  - name: fakecloud
    image: lbsim:ci
    imagePullPolicy: Never
    args: [fakecloud, --listen, "127.0.0.1:8080", --dir, /tmp/fakecloud]
