#!/usr/bin/env bats
# The package's service under systemd, and the image. `make deb image` builds them.
# kernels: 6.12
# init: systemd
load common
load service

setup_file() { start_storage_and_service "${PACKAGE[0]}"; }

teardown() {
	wire_loss 0
	disk_delay 0 nvme
	stop_application
	keep_service_log
}

is_well() { on_call rdmascope status "$@"; }

@test "the service is ready when it has started, and only its group may ask" {
	run -0 on_call rdmascope status
	same "$(stat -c '%G %a' /run/rdmascope/socket /var/lib/rdmascope/*.zst | xargs)" 'rdmascope 660 rdmascope 640'
	lacks "$(on_call rdmascope report)" 'broke off'
	run -3 setpriv --reuid=4242 --regid=4242 --clear-groups rdmascope status
	has "$output" 'permission denied.*group'
	run -1 setpriv --reuid=4242 --regid=4242 --clear-groups rdmascope report
	run ! on_call flock --nonblock /var/lib/rdmascope/rdmascope.lock true
}

@test "status judges mount points and disks, however they are named" {
	mkdir /run/tcp /run/disk
	mount -t nfs -o vers=3,proto=tcp,nolock "$ADDR:/run/export" /run/tcp
	mkfs.ext4 -q /dev/nvme0n1 7M
	mount /dev/nvme0n1 /run/disk
	ln -s nfs/late /run/link
	for path in /run/nfs /run//nfs/ /run/link/1 /dev/nvme0n1 nvme0n1 /run/disk/file; do
		await 10 is_well "$path"
	done
	run -1 on_call rdmascope status /run/nfs /run/tcp
	has "$output" '^WARNING: /run/tcp: it is NFS, but not over RDMA'
	await 20 metric_is 1 /var/lib/prometheus/node-exporter/rdmascope.prom nfs_mount_without_rdma target=/run/tcp
	umount /run/tcp /run/disk
	run -2 on_call rdmascope status /run/disk
	await 20 metric_is absent /var/lib/prometheus/node-exporter/rdmascope.prom nfs_mount_without_rdma
}

# bats test_tags=matrix
@test "somebody who logs in during a slowdown sees it, also after a restart" {
	slow_down warning
	logs_in_and_sees 1 /dev/nvme0n1 'slower than usual: writes take .*, usually'
	systemctl restart rdmascope
	logs_in_and_sees 1 /dev/nvme0n1 'slower than usual: writes take .*, usually'
	sleep 12
	run -1 on_call rdmascope status /dev/nvme0n1
	mend_and_see_closed "$NVME" 'slower than usual'
	same "$(on_call rdmascope report --json | jq -r '.incidents[].records[].subject' | grep -c "^$NVME ")" 1
}

@test "somebody who logs in during an outage sees its first cause, also after a restart" {
	black_out crit
	logs_in_and_sees 2 /run/nfs/late/1 RETRY_EXC_ERR
	systemctl restart rdmascope
	sleep 10
	logs_in_and_sees 2 /run/nfs/late/1 RETRY_EXC_ERR
	systemctl stop rdmascope
	run -3 on_call rdmascope status
	run -2 timeout 120 rdmascope status /run/nfs/late/1
	systemctl start rdmascope
	mend_and_see_closed "$NFS" RETRY_EXC_ERR
}

is_given_up() { on_call rdmascope status | grep -q 'given up'; }
is_forgotten() { on_call rdmascope status | grep -q . && ! is_given_up; }

@test "a connection that was given up stays so through a restart, until SIGUSR1" {
	await 60 nvme_state_is 1 live
	echo 1 >"$(nvme_controller 1)/ctrl_loss_tmo"
	echo 1 >"$(nvme_controller 1)/reconnect_delay"
	nvme_target_off 1
	await 60 is_given_up
	systemctl restart rdmascope
	run -2 on_call rdmascope status /dev/nvme0n1
	has "$output" 'given up'
	systemctl kill --kill-who=main --signal=USR1 rdmascope
	await 30 is_forgotten
}

scrape() { curl --silent --fail --noproxy '*' --output /run/scrape http://127.0.0.1:9743/metrics; }

@test "the unit has no network, and with the drop-in a process of nobody serves the metrics" {
	echo 'LISTEN="--listen 127.0.0.1:9743"' >/etc/default/rdmascope
	run ! systemctl restart rdmascope
	await 10 logged warning 'cannot listen.*listen.conf'
	install -D -t /etc/systemd/system/rdmascope.service.d /usr/share/rdmascope/listen.conf
	systemctl daemon-reload
	systemctl restart rdmascope
	await 20 scrape
	metric_is 1 /run/scrape connection_info "conn=$NFS"
	same "$(ps -o user= -C rdmascope-http)" nobody
	systemctl stop rdmascope
}

# As the DaemonSet has it: the host's pids and network, and of its mounts only the volumes.
enter_pod() {
	local root=/run/bundle/rootfs folder
	mount --bind $root $root
	for folder in dev proc sys run/rdmascope var/lib/rdmascope var/log/pods; do
		mount --rbind "/$folder" "$root/$folder"
	done
	mount -o remount,bind,ro $root
	cd $root && pivot_root . .
	exec /usr/bin/rdmascope "$@"
}

@test "in a pod, the image shows the host's mount points and a pod by its name" {
	local uid=1a2b3c4d-0000-4000-8000-00000000000a
	local cgroup=/sys/fs/cgroup/kubepods.slice/kubepods-pod${uid//-/_}.slice/cri-containerd-0a.scope
	mkdir -p /run/layout "/var/log/pods/billing_db-0_$uid" "$cgroup"
	tar -xf "$BUILD/rdmascope-$VERSION-image.tar" -C /run/layout
	umoci unpack --image "/run/layout:$(umoci list --layout /run/layout)" /run/bundle
	export -f enter_pod
	# shellcheck disable=SC2016
	background "$OUT/pod.log" unshare --mount bash -ec 'umount -lat nfs4; enter_pod "$@"' - \
		export --listen 127.0.0.1:9743 --socket /run/rdmascope/socket --record /var/lib/rdmascope --cgroups --interval 1
	pod=$!
	await 120 scrape
	(echo $BASHPID >"$cgroup/cgroup.procs" && dd if=/run/nfs/late/2 of=/dev/null bs=4k count=5 iflag=direct)
	has_read() { scrape && metric_is 5 /run/scrape cgroup_requests_total pod_namespace=billing pod_name=db-0 op=read; }
	await 20 has_read
	metric_is 1 /run/scrape connection_info "conn=$NFS" target=/run/nfs,/run/nfs/late
	has "$(on_call rdmascope top --by cgroup --count 1)" '^pod billing/db-0 '
	has "$(on_call rdmascope top --by user --count 1)" '^root '
	await 30 is_well /run/nfs/late
	kill $pod
	wait $pod
}
