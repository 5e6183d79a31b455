#!/usr/bin/env bash
# demo_nodes.sh COUNT: adds that many execute nodes to the pool POOL_NAME for make_demo.py, and waits.
# Each is a real master and startd with its own name, address, processes and folders. Only its size is made up.
# They borrow exec2's network and files, but a process namespace of their own hides them from it and ends with this script.
set -euo pipefail

start_node() {
    local number=$1 address=192.0.2.$((14 + $1)) name folder cpus=32 memory=128
    name=$(printf 'node%03d' "$number")
    folder=/srv/nodes/$name
    if ((number > 160)); then cpus=64 memory=512; fi
    ip address add "$address/24" dev eth0
    install -d -o condor -g condor "$folder"/{log,lib/execute,spool,run,lock}
    install -D -t "$folder/config" /etc/condor/config.d/10-pool
    cat >"$folder/config/20-role" <<CONFIG
use ROLE : Execute
NETWORK_INTERFACE = $address
BIND_ALL_INTERFACES = false
# exec2 listens on port 9618 of every address.
SHARED_PORT_PORT = 9619
COLLECTOR_HOST = \$(CONDOR_HOST):9618
NUM_CPUS = $cpus
MEMORY = $((memory * 1024))
Rack = "rack$(((number - 1) / 40 + 1))"
STARTD_ATTRS = Rack
UPDATE_INTERVAL = 900
MASTER_UPDATE_INTERVAL = 900
# The rest spares the one machine that runs them all.
POLLING_INTERVAL = 60
USE_PROCD = false
PID_SNAPSHOT_INTERVAL = 300
ENABLE_URL_TRANSFERS = false
MACHINE_RESOURCE_INVENTORY_GPUs =
CONFIG
    unshare --mount --uts --pid --fork --mount-proc sh -ec "
        echo $name.example.org >/proc/sys/kernel/hostname
        mount --bind $folder/config /etc/condor/config.d
        for place in log lib spool run lock; do mount --bind $folder/\$place /var/\$place/condor; done
        exec tini -- condor_master -f" &
}

if [ $$ != 1 ]; then
    read -r parent <"${POOL_DIR:-/var/tmp/condor-pool}/run-$POOL_NAME/exec2.pid"
    read -r -d ' ' exec2 <"/proc/$parent/task/$parent/children"
    exec nsenter --net --mount --target "$exec2" unshare --pid --fork --kill-child --mount-proc \
        env -i PATH=/usr/sbin:/usr/bin "$(readlink -f "$0")" "$1"
fi
for number in $(seq "$1"); do
    start_node "$number"
    sleep 0.2
done
wait
