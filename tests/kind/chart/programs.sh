# shellcheck shell=bash disable=SC2016,SC2034,SC2046,SC2154
# Each program, installed by the chart, must lead a request to a real pod. The fake cloud forwards no packet here,
# so the request is sent to the targets that it has for the published address and port.

stage_cloudscale() {
    local address
    namespace=kube-system
    start_afresh
    secret cloudscale "access-token=$(cloud_variable CLOUDSCALE_ACCESS_TOKEN)"
    join_cloud cloudscale --set "cloudscale.apiUrl=$cloud_url/"
    address=$(serve_web)
    reaches_pod $(targets_of "$address" 80 '
        .cloudscale as $cloud
        | ($cloud["load-balancers"][] | select(any(.vip_addresses[]; .address == $address))) as $balancer
        | ($cloud.listeners[] | select(.load_balancer.uuid == $balancer.uuid and .protocol_port == $port)) as $listener
        | $cloud.members[] | select(.pool.uuid == $listener.pool.uuid and .enabled) | "\(.address):\(.protocol_port)"')
    uninstall_in_mid_deletion cloud-controller-manager '.cloudscale["load-balancers"]'
}

stage_equinix() {
    local address variable urls=()
    namespace=kube-system
    start_afresh
    secret metal-cloud-config "cloud-sa.json=$(jq -n --arg key "$(cloud_variable METAL_API_KEY)" \
        --arg project "$(cloud_variable METAL_PROJECT_ID)" '{apiKey: $key, projectId: $project, metro: "da"}')"
    for variable in METAL_{API,LBAAS,IAM}_URL; do urls+=("{\"name\": \"$variable\", \"value\": \"$cloud_url\"}"); done
    join_cloud equinix --set equinix.loadBalancer=emlb:///da --set-json "extraEnv=$(jq -sc <<<"${urls[*]}")"
    address=$(serve_web)
    reaches_pod $(targets_of "$address" 80 '
        .equinix as $cloud
        | ($cloud["load-balancers"][] | select(any(.ips[]; . == $address))) as $balancer
        | ($cloud.ports[] | select(.loadbalancer_id == $balancer.id and .number == $port) | .pool_ids[]) as $pool
        | $cloud.origins[] | select(.pool_id == $pool and .active) | "\(.target):\(.port_number)"')
    uninstall_in_mid_deletion cloud-controller-manager '.equinix["load-balancers"]'
}

stage_paperlb() {
    local address port
    namespace=paperlb-system
    start_afresh
    # The fake updater listens on the Node's loopback only.
    install paperlb --set hostNetwork=true,replicas=1 --wait
    kubectl apply --filename tests/kind/chart/paperlb.yaml
    address=$(serve_web)
    port=$(kubectl get service/web --output 'jsonpath={.status.loadBalancer.ingress[0].ports[0].port}')
    reaches_pod $(targets_of "$address" "$port" '
        .paperlb.backends[] | select(.serving and .lbPort == $port) | .upstreamServers[] | "\(.host):\(.port)"')
    uninstall_in_mid_deletion ccd53c55.paperlb.com .paperlb.backends
    [[ -z $(kubectl get loadbalancers --output name) ]] || fail "a LoadBalancer is stranded"
}

stage_nodeport() {
    local address port='jsonpath={.spec.ports[?(@.port==30080)].nodePort}'
    namespace=default
    start_afresh
    kubectl apply --filename tests/kind/chart/nodeport.yaml
    install nodeport --set nodeport.lbName=front --wait
    kubectl wait service/front --for "$port" --timeout 2m
    address=$(kubectl get "node/$node" --output 'jsonpath={.status.addresses[?(@.type=="InternalIP")].address}')
    reaches_pod "$address:$(kubectl get service/front --output "$port")"
    helm uninstall lbsim --namespace "$namespace"
    kubectl delete --filename tests/kind/chart/nodeport.yaml
}
