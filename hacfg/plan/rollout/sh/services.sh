# Telling systemd, and waiting until a service does its work.

is_running() { systemctl is-active --quiet "$1"; }

log_files() {
    case $1 in
    condor) find "$(condor_config_val LOG)" -maxdepth 1 -name '*Log' ;;
    munge) echo /var/log/munge/munged.log ;;
    *)
        sed -n 's/%[hn]/*/g; s/^\(Slurmctld\|Slurmd\|\)LogFile=//Ip' /etc/slurm/*.conf \
            /run/slurm/conf/slurm.conf | while read -r pattern; do
            find "${pattern%/*}/" -maxdepth 1 -name "${pattern##*/}"
        done
        ;;
    esac 2>/dev/null | sort -u
}

mark_logs() {
    since=$(date '+%F %T.%6N')
    sizes=$(log_files "$1" | while read -r file; do stat -Lc '%s %n' "$file"; done 2>/dev/null)
}

# What a service has logged since the mark.
new_lines() {
    journalctl --quiet --no-pager --output=cat --unit="$1" --since="$since"
    log_files "$1" | while read -r file; do
        size=$(printf '%s\n' "$sizes" | awk -v file="$file" 'substr($0, length($1) + 2) == file { print $1 }')
        tail -c "+$((${size:-0} + 1))" "$file"
    done
} 2>/dev/null

has_logged_fatal() { new_lines "$1" | grep -q 'fatal: '; }

ending='The [A-Z_]* \(pid [0-9]*\) (exited with status [1-9]|died)' # in the master's log

show_errors() {
    local lines
    lines=$(new_lines "$1")
    {
        printf '%s\n' "$lines" | grep -E "fatal|[Ee]rror|\<ERROR|$ending" || printf '%s\n' "$lines"
    } | tail -n 8 | sed 's/^/  /' >&2
}

# HTCondor's master stays up, and starts a daemon that fails again and again.
is_crashing() { [ "$1" = condor ] && [ "$(new_lines condor | grep -Ec "$ending")" -ge 2 ]; }

# The processes that would change if it were crashing.
processes() {
    if [ "$1" = condor ]; then condor_pids; else systemctl show --property=MainPID "$1"; fi
}

serves() {
    case $1 in
    slurmctld) controller_serves ;;
    slurmdbd) ! command -v sacctmgr >/dev/null || ask sacctmgr --noheader show cluster ;;
    condor) condor_serves ;;
    esac >/dev/null
}

is_steady() {
    local before
    is_running "$1" && ! is_crashing "$1" || return 2
    before=$(processes "$1") && serves "$1" && sleep 2 && is_running "$1" &&
        [ "$(processes "$1")" = "$before" ]
}

await() {
    within "$deadline" is_steady "$1" 2>/dev/null && return
    if is_crashing "$1"; then
        complain "a daemon of $1 fails at each start:"
    elif is_running "$1"; then
        complain "$1 does not serve after $deadline s: $(serves "$1" 2>&1 | head -n 1)"
    else
        complain "$1 has stopped:"
    fi
    show_errors "$1"
    return 1
}

start_anew() {
    mark_logs "$1"
    [ "$(systemctl show --property=NeedDaemonReload --value "$1")" = no ] || systemctl daemon-reload
    systemctl reset-failed "$1" 2>/dev/null
    timeout "$deadline" systemctl restart "$1" 2>/dev/null
    await "$1"
}

read_again() {
    mark_logs "$1"
    if [ "$1" = slurmctld ]; then
        timeout "$deadline" scontrol reconfigure
    else
        timeout "$deadline" systemctl reload "$1" && sleep 1
    fi && await "$1" && ! has_logged_fatal "$1" && return
    complain "$1 has not taken its new configuration:"
    show_errors "$1"
    return 1
}

note_whether_running() {
    if is_running "$1"; then journal undo.verbs "$2 $1"; else journal undo.verbs "stop $1"; fi
}

# back VERB UNIT [DAEMON]: a row of undo.verbs. Only a unit's first row says how it was found.
back() {
    case $1:$(awk -v unit="$2" '$2 == unit { print $1; exit }' "$state/undo.verbs") in
    stop:stop) timeout "$deadline" systemctl stop "$2"; return ;;
    stop:* | *:stop) return ;;
    daemon:*) restart_daemon "$3" ;;
    reload:*) if is_running "$2"; then read_again "$2"; else start_anew "$2"; fi ;;
    *) start_anew "$2" ;;
    esac && echo "${3:-$2} runs on its earlier files again" >&2
}

do_check() {
    mark_logs "$1"
    await "$1" || complain "a rollout needs $1 to serve here. Mend it, or stop it so that the playbook starts it"
}

do_restart() {
    note_whether_running "$1" restart && start_anew "$1" &&
        rm -f "$state/due/restart-$1" "$state/due/reload-$1"
}

do_start() { { [ -n "$in_image" ] || systemctl enable --quiet "$1"; } && do_restart "$1"; }

do_reload() { note_whether_running "$1" reload && read_again "$1" && rm -f "$state/due/reload-$1"; }

do_stop() { note_whether_running "$1" restart && timeout "$deadline" systemctl stop "$1"; }

do_disable() {
    if [ -n "$in_image" ]; then set -- stop "$1"; else set -- disable --quiet --now "$1"; fi
    timeout "$deadline" systemctl "$@"
}
