# shellcheck shell=bash disable=SC2016,SC2154
# Container images made from the Debian tree `node`, as no registry may be at hand. Runs in the state directory.

readonly image_path=PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin

# pack ROOT CONFIG NAME...: prints an image of one layer, as `docker save` would.
pack() {
    local root=$1 config=$2 layer
    shift 2
    rm -rf packing && mkdir packing
    tar --directory "$root" --numeric-owner --create --file packing/layer.tar .
    layer=sha256:$(sha256sum packing/layer.tar | cut -d' ' -f1)
    jq -n --argjson config "$config" --arg layer "$layer" \
        '{architecture: "amd64", os: "linux", config: $config, rootfs: {type: "layers", diff_ids: [$layer]}}' \
        >packing/config.json
    jq -n '[{Config: "config.json", RepoTags: $ARGS.positional, Layers: ["layer.tar"]}]' --args "$@" \
        >packing/manifest.json
    tar --directory packing --create manifest.json config.json layer.tar
    rm -r packing
}

# extract ROOT FILE...: makes a root that has these files of the tree, and the libraries that they load.
extract() {
    local root=$1 file
    shift
    rm -rf "$root"
    mkdir -p "$root"/usr/{bin,sbin,lib,lib64,local/bin} "$root"/{etc,run}
    mkdir -m 1777 "$root/tmp"
    for file in bin sbin lib lib64; do ln -s "usr/$file" "$root/$file"; done
    for file in "$@" $(chroot node ldd "$@" 2>/dev/null | grep -oP '\s\K/\S+' | sort -u); do
        mkdir -p "$(dirname "$root$file")"
        cp "node$(chroot node realpath "$file")" "$root$file"
    done
}

# One image has all of Kubernetes' programs, under each name that kubeadm asks for.
pack_kubernetes() {
    local libraries=/usr/lib/x86_64-linux-gnu link names
    extract root /usr/sbin/{xtables-nft-multi,nft,conntrack} $libraries/lib{m.so.6,resolv.so.2}
    cp -a "node$libraries/xtables" "root$libraries/"
    for link in ip{,6}tables{,-save,-restore}; do ln -s xtables-nft-multi "root/usr/sbin/$link"; done
    cp "$control_plane"/kubernetes/bin/kube-{apiserver,controller-manager,scheduler,proxy} "$control_plane/bin/etcd" \
        root/usr/local/bin/
    mapfile -t names < <(
        node/usr/bin/kubeadm config images list --kubernetes-version "$(<node/kind/version)" |
            sed -E '/pause|coredns/d; s/etcd:.*/etcd:3.5.16-0/'
    )
    pack root "{\"Env\": [\"$image_path\"]}" "${names[@]}" >node/kubernetes.tar
    extract root /usr/bin/catatonit
    pack root '{"Entrypoint": ["/usr/bin/catatonit", "-P"], "User": "65535"}' localhost/pause:guest >node/pause.tar
}

# Unpacking on the host is many times faster than in the guest. This containerd runs no container.
fill_containerd() {
    rm -rf node/var/lib/containerd
    unshare --mount --net --pid --fork --kill-child chroot node bash -euc '
        mount -t proc proc /proc
        mount -t tmpfs tmpfs /run
        printf "version = 2\ndisabled_plugins = [\"io.containerd.grpc.v1.cri\"]\n" >/run/config.toml
        containerd --config /run/config.toml &
        timeout 60 sh -c "until ctr version; do sleep 0.2; done"
        ctr --namespace k8s.io images import /kubernetes.tar
        ctr --namespace k8s.io images import /pause.tar
        # The layer is unpacked, and its archive would double the size of the image.
        layer=$(tar -xOf /kubernetes.tar layer.tar | sha256sum | cut -c-64)
        ctr --namespace k8s.io content rm "sha256:$layer"
        kill $! && wait
        rm -f /kubernetes.tar /pause.tar /var/lib/containerd/*content*/blobs/sha256/"$layer"'
}

make_node_image() {
    cp -r "$guest_files/node/." node/
    cp "$control_plane"/kubernetes/bin/{kubeadm,kubelet,kubectl} node/usr/bin/
    node/usr/bin/kubeadm version --output short | tr -d '\n' >node/kind/version
    mkdir -p node/etc/kubernetes/manifests
    truncate --size 0 node/etc/{machine-id,resolv.conf}
    find node/usr/lib/cni -type f ! -name ptp ! -name host-local ! -name loopback -delete
    chroot node systemctl enable kubelet containerd
    chroot node systemctl set-default multi-user.target
    chroot node systemctl mask getty.target console-getty nftables ldconfig \
        systemd-{logind,binfmt,modules-load,sysctl,firstboot,journal-catalog-update}
    pack_kubernetes
    fill_containerd
    mkdir -p images
    pack node "{\"Entrypoint\": [\"entrypoint\"], \"Env\": [\"container=docker\", \"$image_path\"], \"StopSignal\": \"SIGRTMIN+3\"}" \
        "$node_image" >images/node.tar
}

# Stand-ins for the public images that the Dockerfile and the suite name.
make_stand_ins() {
    local applet config="{\"Env\": [\"$image_path\"]}"
    extract root /usr/bin/busybox
    for applet in sh cp ln mkdir httpd wget; do ln -s busybox "root/usr/bin/$applet"; done
    pack root "$config" "$(grep -oP 'busybox:[\d.]+' "$checkout/tests/kind/suite")" >images/busybox.tar
    cp "$guest_files/cargo" root/usr/bin/
    pack root "$config" "$(grep -oP '^FROM \Krust:\S+' "$checkout/controller/deploy/Dockerfile")" >images/rust.tar
    extract root /usr/lib/x86_64-linux-gnu/lib{m.so.6,gcc_s.so.1} /etc/ssl/certs/ca-certificates.crt
    pack root "$config" "$(grep -oP '^FROM \K\S+distroless\S+' "$checkout/controller/deploy/Dockerfile")" >images/base.tar
    rm -r root
}
