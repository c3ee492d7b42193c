# Slurm's controllers, nodes and partitions.

# One line for each controller, the primary's first. A standby is UP too.
pings() { timeout 60 scontrol ping 2>/dev/null | grep '^Slurmctld('; }

own_name=" at $(uname -n | cut -d. -f1)[ .]"

controller_serves() { pings | grep "$own_name" | grep -q 'is UP' && ask sinfo --noheader; }

is_in_control() { pings | grep 'is UP' | head -n 1 | grep -q "$own_name"; }

# Goes before whatever stops a backup.
do_standing_by() {
    ! is_in_control ||
        complain 'this is the last controller that serves. Start the primary, and try again'
}

# nodes_where SED-SCRIPT [FLAG]: those whose line, `NODE STATE REASON`, the script keeps.
# It fails if `sinfo` cannot say.
nodes_where() {
    local script="$1" listed
    shift
    listed=$(ask sinfo --all --noheader --Node --format='%N %T %E' "$@") || return
    printf '%s\n' "$listed" | sed -E "$script" | cut -d' ' -f1 | sort -u | paste -sd, -
}

# A reason alone says nothing: without accounting, Slurm 24.11 keeps that of a resumed node.
out_of_service='^[^ ]+ (drain|down|fail|inval|reboot)[^ ]*'

has_no_slurm_jobs() {
    slurm_jobs=$(ask squeue --all --noheader --format=%i "$1") || { slurm_jobs=unknown; return 1; }
    [ -z "$slurm_jobs" ]
}

# no-jobs SELECTION SECONDS
do_no_jobs() {
    within "$2" has_no_slurm_jobs "$1" && return
    [ "$slurm_jobs" != unknown ] || complain "squeue $1 fails, so there may be jobs" || return
    complain "squeue $1 still has jobs after $2 s: $(echo "$slurm_jobs" | head -n 10 | paste -sd' ' -)"
}

# drain NODES SECONDS: a node that is out of service takes no job anyway, and keeps its reason.
do_drain() {
    local nodes
    nodes=$(nodes_where "/$out_of_service /d" --nodes="$1") && journal drained "$1" || return
    [ -z "$nodes" ] || ask scontrol update NodeName="$nodes" State=DRAIN Reason="$reason" || return
    do_no_jobs --nodelist="$1" "$2"
}

partition_state() { ask scontrol --all --oneliner show partition "$1" | sed -n 's/.* State=\([A-Z]*\).*/\1/p'; }

# close PARTITION SECONDS
do_close() {
    if [ "$(partition_state "$1")" = UP ]; then
        journal closed "$1" && ask scontrol update PartitionName="$1" State=DRAIN || return
    fi
    do_no_jobs --partition="$1" "$2"
}

# Slurm may add to the reason of a node that is away for long, as during a reboot.
resume_nodes() {
    local nodes
    nodes=$(nodes_where "/$out_of_service $reason( : Not responding)?\$/!d") || return
    [ -z "$nodes" ] || ask scontrol update NodeName="$nodes" State=RESUME Reason=none
}

# Opens what `drain` and `close` have shut, and nothing else.
do_resume() {
    within "$deadline" resume_nodes 2>/dev/null || resume_nodes ||
        complain "the nodes with the reason \`$reason\` are still drained" || return
    [ ! -e "$state/closed" ] || while read -r name; do
        [ "$(partition_state "$name" 2>/dev/null)" != DRAIN ] ||
            ask scontrol update PartitionName="$name" State=UP || return
    done <"$state/closed"
    rm -f "$state/drained" "$state/closed"
}

# save-database NAME FILE: an earlier FILE stays, under a number.
do_save_database() {
    mkdir -p "$state" && chmod 700 "$state" &&
        mysqldump --single-transaction --routines -- "$1" >"$2.part" && mv --backup=numbered "$2.part" "$2"
}

do_load_database() { mysql -- "$1" <"$2"; }
