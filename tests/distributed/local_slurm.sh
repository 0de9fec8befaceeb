#!/usr/bin/env bash
# Runs a command beside a one-node Slurm on loopback: tests/distributed/local_slurm.sh COMMAND...
# It needs root and Debian's slurm-wlm and munge, and keeps all of its state in a temporary folder.
set -euo pipefail
dir=$(mktemp -d)
chmod 755 "$dir"
node=$(hostname -s)
export SLURM_CONF=$dir/slurm.conf
trap 'scancel --me || true; kill $(jobs -p) 2>/dev/null || true; wait; rm -rf "$dir"' EXIT

cat > "$SLURM_CONF" <<CONF
ClusterName=local
SlurmctldHost=$node(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthInfo=socket=$dir/munge.socket,cred_expire=5
SlurmUser=root
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
KillWait=3
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName=$node NodeAddr=127.0.0.1 CPUs=2 State=UNKNOWN
PartitionName=local Nodes=$node Default=YES MaxTime=INFINITE State=UP
CONF

mungekey --create --keyfile "$dir/munge.key"
munged --foreground --force --key-file "$dir/munge.key" --socket "$dir/munge.socket" \
  --pid-file "$dir/munge.pid" --seed-file "$dir/munge.seed" 2> "$dir/munge.log" &
sleep 1
slurmctld -D 2> "$dir/slurmctld.log" &
slurmd -D 2> "$dir/slurmd.log" &
for _ in $(seq 30); do
  if [ "$(sinfo --noheader --format %t 2>/dev/null)" = idle ]; then
    "$@"
    exit
  fi
  sleep 1
done
tail "$dir"/*.log >&2
exit 1
