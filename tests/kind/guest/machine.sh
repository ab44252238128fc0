# shellcheck shell=bash disable=SC2016,SC2154
# A Debian guest with Docker, under QEMU's software emulation. The host runs only QEMU, which lets no packet of the
# guest's out. Runs in the state directory.

install_host_packages() {
    hash mmdebstrap qemu-system-x86_64 ssh mke2fs jq 2>/dev/null && return
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        mmdebstrap debian-archive-keyring qemu-system-x86 openssh-client e2fsprogs jq
}

# make_tree DIRECTORY PACKAGE,...
make_tree() {
    rm -rf "$1"
    unshare --mount mmdebstrap --mode=root --variant=essential \
        --keyring=/usr/share/keyrings/debian-archive-keyring.gpg \
        --dpkgopt=force-unsafe-io --dpkgopt=path-exclude=/usr/share/{doc,locale,man}/* \
        --include="systemd,systemd-sysv,dbus,mount,kmod,iptables,iproute2,procps,ca-certificates,$2" \
        trixie "$1" "deb ${DEBIAN_MIRROR:-http://deb.debian.org/debian} trixie main"
}

make_node_tree() {
    make_tree node containerd,runc,containernetworking-plugins,nftables,conntrack,catatonit,busybox-static
}

make_machine_tree() {
    make_tree machine udev,tiny-initramfs,linux-image-cloud-amd64,docker.io,docker-cli,docker-buildx,openssh-server,jq
}

# Loading on the host is many times faster than in the guest. This dockerd runs no container, and can change
# neither /sys nor /proc/sys.
fill_docker() {
    rm -rf machine/var/lib/docker
    unshare --mount --net --pid --fork --kill-child bash -euc '
        mount --bind machine machine
        mount -t proc proc machine/proc
        mount --bind -o ro machine/proc/sys machine/proc/sys
        mount -t tmpfs tmpfs machine/run
        mount --rbind /dev machine/dev
        mount --rbind /sys machine/sys
        findmnt -Rnlo TARGET "$PWD/machine/sys" | xargs -d "\n" -n 1 mount -o remount,bind,ro
        chroot machine dockerd --bridge=none --iptables=false --ip-forward=false &
        daemon=$!
        timeout 60 sh -c "until chroot machine docker version; do sleep 0.5; done"
        for image in images/*.tar; do chroot machine docker load <"$image"; done
        kill $daemon && wait'
    rm -rf machine/var/lib/docker/{containerd,network,buildkit}
}

make_disk() {
    cp -r "$guest_files/machine/." machine/
    cp "$tools"/kind-programs/bin/{kind,kubectl,helm} machine/usr/local/bin/
    truncate --size 0 machine/etc/resolv.conf
    [[ -f key ]] || ssh-keygen -q -t ed25519 -N '' -f key
    install -D -m 600 key.pub machine/root/.ssh/authorized_keys
    chroot machine systemctl enable systemd-networkd
    chroot machine systemctl mask getty.target serial-getty@ttyS0 ldconfig systemd-{networkd-wait-online,logind,firstboot}
    mkdir -p machine/etc/systemd/system-generators
    ln -sf /dev/null machine/etc/systemd/system-generators/systemd-ssh-generator
    fill_docker
    # Debian's own initrd lacks the driver for the disk.
    chroot machine mktirfs -o /boot/initrd -m no -M no --include-modules=virtio_blk "$(ls machine/usr/lib/modules)"
    cp machine/boot/initrd initrd
    cp machine/boot/vmlinuz-* vmlinuz
    rm -f disk.raw
    mke2fs -q -t ext4 -d machine disk.raw 16G
}

in_guest() {
    ssh -F /dev/null -q -i "$state/key" -p "${LBSIM_GUEST_PORT:-42222}" -o IdentitiesOnly=yes -o BatchMode=yes \
        -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o ConnectTimeout=300 root@127.0.0.1 "$@"
}

# A stale file may name another process by now.
guest_runs() {
    [[ -f qemu.pid ]] && grep -qsF "$state/qemu.pid" "/proc/$(<qemu.pid)/cmdline"
}

stop_guest() {
    if guest_runs; then kill "$(<qemu.pid)"; fi
}

# With -icount the guest's clock counts instructions while it is busy, so that no timeout has to allow for emulation.
# With -snapshot each boot starts from the disk as it was made.
boot_guest() {
    guest_runs && return
    local kernel=(root=/dev/vda rw console=ttyS0 net.ifnames=0 quiet panic=-1 tsc=reliable)
    local savings=(mitigations=off init_on_alloc=0 audit=0 apparmor=0 selinux=0 nowatchdog cryptomgr.notests norandmaps)
    TMPDIR=$state qemu-system-x86_64 -accel tcg,tb-size=1024 -icount shift=0 -smp 1 -cpu Nehalem -m 4G \
        -nodefaults -display none -no-reboot -device virtio-rng-pci -serial file:console.log \
        -kernel vmlinuz -initrd initrd -append "${kernel[*]} ${savings[*]}" \
        -snapshot -drive file=disk.raw,format=raw,if=virtio,cache=unsafe \
        -nic "user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:${LBSIM_GUEST_PORT:-42222}-:22" \
        -pidfile "$state/qemu.pid" -daemonize
    local deadline=$((SECONDS + 1200))
    until in_guest docker version; do
        if ! guest_runs || ((SECONDS > deadline)); then
            tail console.log
            return 1
        fi
        sleep 3
    done
}
