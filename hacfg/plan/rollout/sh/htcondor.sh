# The daemons of HTCondor's master. Commands go to this host's own master: `condor_restart` would
# go to the first COLLECTOR_HOST or the like.

ask_master() { master=$(ask condor_who -quick) && [ "$(attribute MASTER)" = Alive ]; }

attribute() { printf '%s\n' "$master" | sed -n "s/^$1 = //Ip" | tr -d '"'; }

condor_pids() { ask_master && printf '%s\n' "$master" | grep '_PID = '; }

is_off() { ask_master && case $(attribute "$1_PID") in '' | 0) ;; *) return 1 ;; esac; }

# Each daemon runs, or is held back or stands by; and the collector and the queue answer.
condor_serves() {
    local standing_by daemon
    ask_master || complain 'the master does not answer' || return
    standing_by=" $(condor_config_val -master MASTER_HA_LIST 2>/dev/null | tr a-z, 'A-Z ') "
    for daemon in $(printf '%s\n' "$master" | sed -n 's/_PID = 0$//p'); do
        case $(attribute "$daemon"):$standing_by in
        Hold:* | *" $daemon "*) ;;
        *) complain "$daemon does not run" || return ;;
        esac
    done
    [ "$(attribute NumHung)" = 0 ] || complain 'a daemon hangs' || return
    case $(attribute STARTD) in '' | Hold | Alive | Shutdown*) ;; *) complain 'STARTD is not ready' || return ;; esac
    [ -z "$(attribute COLLECTOR_Addr)" ] ||
        ask condor_status -pool "$(attribute COLLECTOR_Addr)" -master -af Name || return
    case $(attribute SCHEDD) in '' | Hold) ;; *) ask condor_q -totals ;; esac
}

turn_off() {
    ask_master || return
    case $(attribute "$1") in '' | Hold) return ;; esac # not here, or off by another's choice
    journal turned-off "$1" && ask condor_off -fast -daemon "$1" >/dev/null &&
        within "$deadline" is_off "$1" || complain "$1 does not stop"
}

turn_on() {
    [ -e "$state/turned-off" ] || return 0
    if is_running condor; then
        within "$deadline" ask_master 2>/dev/null || return
        while read -r daemon; do
            [ -z "$(attribute "$daemon")" ] || ask condor_on -daemon "$daemon" >/dev/null || return
        done <"$state/turned-off"
    fi
    rm "$state/turned-off"
}

restart_daemon() { mark_logs condor && turn_off "$1" && turn_on && await condor; }

# A fast stop leaves a schedd's jobs running, where a graceful one would evict them.
do_switch_off() { journal undo.verbs 'reload condor' && turn_off "$1"; }

# switch-on DAEMON...: starts all that a rollout has switched off, which must be these.
do_switch_on() {
    for daemon; do journal undo.verbs "daemon condor $daemon"; done
    mark_logs condor && turn_on && await condor
}

has_no_starters() { ! grep -qsx condor_starter /proc/[0-9]*/comm; }

do_no_starters() { has_no_starters || complain 'HTCondor has jobs here'; }

# drain-startd SECONDS. Only `-startd`, in lower case, makes it peaceful.
do_drain_startd() {
    is_running condor || return 0
    ask_master || complain 'the master does not answer, so there may be jobs' || return
    case $(attribute STARTD) in
    '') return ;;
    Hold | Shutdown*) grep -qsx STARTD "$state/turned-off" || journal found-off STARTD ;;
    *) journal turned-off STARTD && ask condor_off -peaceful -startd >/dev/null ;;
    esac || return
    within "$1" is_off STARTD || complain "HTCondor still has jobs here after $1 s"
}

has_no_parallel_jobs() {
    local found
    found=$(ask condor_q -allusers -constraint 'JobUniverse == 11 && JobStatus == 2' -af ClusterId) &&
        [ -z "$found" ]
}

do_no_parallel_jobs() {
    within "$1" has_no_parallel_jobs || complain "parallel jobs may still be running after $1 s"
}

# Keeps the queued ones from starting, each time round, since users go on submitting.
hold_parallel_jobs() {
    ask condor_hold -reason "$reason" -constraint 'JobUniverse == 11 && JobStatus == 1' >/dev/null 2>&1
    has_no_parallel_jobs
}

# drain-schedd SECONDS: a parallel job does not outlive its schedd.
do_drain_schedd() {
    journal held parallel && { within "$1" hold_parallel_jobs || do_no_parallel_jobs 0; }
}

release_held() {
    local ours="JobStatus == 5 && regexp(\"^$reason\", HoldReason)" found
    found=$(ask condor_q -allusers -constraint "$ours" -af ClusterId) || return
    [ -z "$found" ] || ask condor_release -constraint "$ours" >/dev/null
}

release_htcondor() {
    turn_on || return
    if [ -e "$state/found-off" ]; then # the master has forgotten that, if it was restarted
        ! is_running condor || is_off STARTD || ask condor_off -peaceful -startd >/dev/null || return
        rm "$state/found-off"
    fi
    [ -e "$state/held" ] || return 0
    within "$deadline" release_held && rm "$state/held"
}

do_release() { release_htcondor; }

do_announce() { ! is_running condor || systemctl reload condor; }

negotiates() { ask condor_userprio >/dev/null 2>&1; }

# negotiator SECONDS: on any manager, which may have to be elected first.
do_negotiator() { within "$1" negotiates || complain "no negotiator answers after $1 s"; }
