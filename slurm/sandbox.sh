#!/bin/bash
# A private Slurm cluster on this machine, for trying Gruppetto and for its tests.
#
#   sudo slurm/sandbox.sh run 3 bash      a shell beside nodes n1 to n3, with sbatch, squeue, ...
#   sudo slurm/sandbox.sh run 3 COMMAND   the same for one command, whose exit code is returned
#
# Inside it:
#   slurm/sandbox.sh crash n2             kills every process of a node
#   slurm/sandbox.sh cut n2               pulls its network cable
#
# Each node has its own host name and network namespace, so ranks on different nodes talk over TCP.
# Nothing leads out of the cluster, and all of it ends with the command.
# Needs root, and Debian's slurm-wlm, munge and iproute2.
#
# SANDBOX_CPUS is the number of CPUs that each node claims (4); SANDBOX_CONF is added to slurm.conf.
# SANDBOX_GPUS, such as "4 2 2", gives the nodes that many GPUs, which are links to /dev/null.
set -eu

usage() {
    echo "usage: $0 run NODES COMMAND... | crash NODE | cut NODE" >&2
    exit 2
}

make_network() {
    mount -t tmpfs run /run
    mount -t tmpfs shm /dev/shm
    hostname login
    ip link set lo up
    ip link add switch up type bridge
    ip address add 10.77.0.254/24 dev switch
    printf '127.0.0.1 localhost\n10.77.0.254 login\n' >"$SANDBOX/hosts"
    for i in $(seq "$nodes"); do
        ip netns add "n$i"
        ip link add "to-n$i" up master switch type veth peer name eth0 netns "n$i"
        ip -n "n$i" address add "10.77.0.$i/24" dev eth0
        ip -n "n$i" link set eth0 up
        ip -n "n$i" link set lo up
        echo "10.77.0.$i n$i" >>"$SANDBOX/hosts"
    done
    mount --bind "$SANDBOX/hosts" /etc/hosts
}

describe_nodes() {
    local gpus gres
    read -ra gpus <<<"${SANDBOX_GPUS:-}"
    [ ${#gpus[@]} = 0 ] || echo GresTypes=gpu
    for i in $(seq "$nodes"); do
        gres=${gpus[i - 1]:+Gres=gpu:${gpus[i - 1]}}
        echo "NodeName=n$i CPUs=${SANDBOX_CPUS:-4} $gres"
        for gpu in $(seq 0 $((${gpus[i - 1]:-0} - 1))); do
            ln -sf /dev/null "$SANDBOX/gpu$gpu"
            echo "NodeName=n$i Name=gpu File=$SANDBOX/gpu$gpu" >>"$SANDBOX/gres.conf"
        done
    done
}

start_slurm() {
    export SLURM_CONF=$SANDBOX/slurm.conf
    cat >"$SLURM_CONF" <<CONF
ClusterName=sandbox
SlurmctldHost=login
SlurmUser=root
AuthInfo=socket=$SANDBOX/munge.socket
StateSaveLocation=$SANDBOX/state
SlurmctldPidFile=$SANDBOX/slurmctld.pid
SlurmctldLogFile=$SANDBOX/slurmctld.log
SlurmdSpoolDir=$SANDBOX/%n.spool
SlurmdPidFile=$SANDBOX/%n.pid
SlurmdLogFile=$SANDBOX/%n.log
TmpFS=$SANDBOX/%n.tmp
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdTimeout=10
KillWait=5
$(describe_nodes)
PartitionName=all Nodes=ALL Default=YES
${SANDBOX_CONF:-}
CONF
    mungekey --create --keyfile="$SANDBOX/munge.key"
    munged --force --key-file="$SANDBOX/munge.key" --socket="$SANDBOX/munge.socket" \
        --pid-file="$SANDBOX/munge.pid" --log-file="$SANDBOX/munge.log" \
        --seed-file="$SANDBOX/munge.seed"
    slurmctld
    for node in $(seq -f 'n%g' "$nodes"); do
        mkdir "$SANDBOX/$node.spool" "$SANDBOX/$node.tmp"
        nsenter --net="/run/netns/$node" unshare --uts sh -c "hostname $node && slurmd -N $node"
    done
    until [ "$(sinfo -h -p all --states=idle --responding -o %D 2>/dev/null)" = "$nodes" ]; do
        if [ $SECONDS -gt 60 ]; then
            echo "$0: the cluster did not start" >&2
            tail "$SANDBOX"/*.log >&2
            exit 1
        fi
        sleep 0.2
    done
}

case ${1:-} in
run)
    [ $# -ge 3 ] || usage
    SANDBOX=$(mktemp -d)
    export SANDBOX
    trap 'rm -rf "$SANDBOX"' EXIT
    setpriv --pdeathsig KILL \
        unshare --net --mount --uts --pid --fork --mount-proc --kill-child "$0" inside "${@:2}"
    ;;
inside)
    [ $$ = 1 ] || usage
    nodes=$2
    # Sandboxes repeat each other's host names and process ids, which name MPI's temporary files.
    export TMPDIR=$SANDBOX OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    make_network
    start_slurm
    "${@:3}"
    exit # not an exec: this shell is process 1, and reaps orphans
    ;;
crash | cut)
    [[ $# = 2 && -n ${SANDBOX:-} ]] || usage
    if [ "$1" = cut ]; then
        ip link set "to-$2" down
    else
        ip netns pids "$2" | xargs kill -KILL 2>/dev/null || true
    fi
    ;;
*) usage ;;
esac
