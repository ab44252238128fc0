# shellcheck shell=bash disable=SC2154
# The fake cloud, a client and the cluster's one Node. The first two run in that Node's network namespace.

readonly node=$cluster-control-plane cloud=$cluster-cloud client=$cluster-client cloud_url=http://127.0.0.1:8080
namespace=kube-system

fail() {
    echo "$*" >&2
    return 1
}

# eventually COMMAND...
eventually() {
    local deadline=$((SECONDS + 90))
    until "$@"; do
        ((SECONDS < deadline)) || fail "gave up on: $*"
        sleep 2
    done
}

# fetch URL [JSON]
fetch() {
    docker exec "$client" busybox timeout 5 wget -q -O - ${2:+--post-data "$2"} "$1"
}

# Removes what a stage that failed has left, and starts an empty cloud.
start_afresh() {
    has_cluster || stage_cluster
    helm uninstall lbsim --namespace "$namespace" --no-hooks --ignore-not-found --wait
    local left
    for left in $(kubectl get services --selector suite --output name); do
        kubectl patch "$left" --type merge --patch '{"metadata": {"finalizers": null}}'
        kubectl delete "$left" --ignore-not-found
    done
    docker rm --force "$cloud" "$client" >/dev/null 2>&1
    docker run --detach --name "$cloud" --network "container:$node" lbsim:ci fakecloud --listen 127.0.0.1:8080 --nodes 0
    docker run --detach --name "$client" --network "container:$node" "$busybox" busybox sleep 1d
    eventually fetch "$cloud_url/_lbsim/state" >/dev/null
}

# cloud_variable NAME
cloud_variable() {
    docker logs "$cloud" 2>/dev/null | sed -n "s/^export $1=//p" | tr -d "'"
}

# secret NAME KEY=VALUE
secret() {
    kubectl create secret generic "$1" --from-literal "$2" --dry-run=client --output yaml |
        kubectl apply --namespace "$namespace" --filename -
}

# install PROVIDER HELM-ARGUMENT...
install() {
    helm install lbsim controller/deploy/chart --namespace "$namespace" --create-namespace \
        --disable-openapi-validation --set image.tag=ci,image.pullPolicy=Never --set "provider=$1" "${@:2}" >/dev/null
}

# join_cloud PROVIDER HELM-ARGUMENT...: makes the Node a server of that cloud that has only just booted, with no
# addresses and so no kube-proxy, and has the chart initialise it.
join_cloud() {
    local address
    for address in $(fetch "$cloud_url/_lbsim/servers" "{\"provider\": \"$1\", \"name\": \"$node\"}" |
        jq -r '.public_ip, .private_ip'); do
        docker exec "$node" ip address replace "$address/32" dev eth0
    done
    docker exec "$node" sh -ec '
        systemctl stop kubelet
        sed -i -E "s/--provider-id=[^ \"]*/--cloud-provider=external/; s/--node-(ip|labels)=[^ \"]*//g" /var/lib/kubelet/kubeadm-flags.env
        pkill -KILL -x kube-proxy
        iptables -t nat -F KUBE-SERVICES'
    kubectl delete pods --namespace kube-system --selector k8s-app=kube-proxy --force --wait=false
    kubectl delete node "$node"
    install "$@"
    docker exec "$node" systemctl start kubelet
    kubectl wait "node/$node" --for create --timeout 1m
    kubectl label "node/$node" node-role.kubernetes.io/control-plane=
    local joined=$SECONDS
    kubectl wait "node/$node" --for 'jsonpath={.spec.providerID}' --timeout 2m
    echo "The Node was initialised $((SECONDS - joined)) s after it joined."
    eventually has_logged 'answers only at the fallback address'
}

# The kubelet may report the container only after it has done its work.
has_logged() {
    kubectl logs --namespace "$namespace" daemonset/lbsim | grep "$1"
}

# serve_web: prints the address that a new Service is given.
serve_web() {
    kubectl expose deployment web --type LoadBalancer --port 80 --target-port 8080 --labels suite=yes >&2
    kubectl wait service/web --for 'jsonpath={.status.loadBalancer.ingress[0].ip}' --timeout 2m >&2
    kubectl get service/web --output 'jsonpath={.status.loadBalancer.ingress[0].ip}'
}

# targets_of ADDRESS PORT FILTER: where the fake cloud would send a connection, by a jq filter on its state.
targets_of() {
    fetch "$cloud_url/_lbsim/state" | jq -r --arg address "$1" --argjson port "$2" "$3"
}

# reaches_pod ADDRESS:PORT...: there is at least one, and the pod answers at each.
reaches_pod() {
    local pod target
    (($# > 0)) || fail "the load balancer has no target"
    pod=$(kubectl get pods --selector app=web --output 'jsonpath={.items[0].metadata.name}')
    for target; do
        eventually is_answered_by "$target" "$pod"
        echo "$pod answers at $target"
    done
}

is_answered_by() {
    [[ $(fetch "http://$1/") == "$2" ]]
}

# uninstall_in_mid_deletion LEASE FILTER: the deletion must finish, so that FILTER finds nothing in the cloud, and
# the Lease must be free.
uninstall_in_mid_deletion() {
    fetch "$cloud_url/_lbsim/faults" '{"request": "DELETE /**", "effect": 503, "times": 3}'
    kubectl delete service/web --wait=false
    helm uninstall lbsim --namespace "$namespace"
    [[ -z $(kubectl get services --selector suite --output name) ]] || fail "the Service is stranded"
    fetch "$cloud_url/_lbsim/state" | jq --exit-status "$2 == []" >/dev/null || fail "the cloud still has $2"
    kubectl get "lease/$1" --namespace "$namespace" --output json | jq --exit-status '.spec.holderIdentity == ""' >/dev/null ||
        fail "the Lease is still held"
}
