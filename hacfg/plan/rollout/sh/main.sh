# The steps of a rollout, as the playbook runs them and `hacfg plan` prints them:
#
#   hacfg step on HOSTS VERB [ARGUMENT...] [, VERB [ARGUMENT...]]...
#
# Each function `do_VERB` is a verb. They run in order, as root on each host. If one fails, the
# host goes back to where its last `keep` left it.
# shellcheck disable=SC2015,SC2317,SC2329,SC3043 # verbs are called by name; Linux's shells have `local`

units='UNITS' # in starting order
deadline=120 # seconds, for each wait
root=        # with one, files are only copied
in_image=
state=/var/lib/hacfg
reason='hacfg rollout' # marks what a rollout has drained or held, and so may release
tab=$(printf '\t')

complain() {
    printf '%s\n' "$*" >&2
    return 1
}

# within SECONDS COMMAND...: tries until it succeeds, or until it returns 2 to say that it never will.
within() {
    local end status
    end=$(($(date +%s) + $1))
    shift
    while :; do
        "$@" && return
        status=$?
        [ $status != 2 ] && [ "$(date +%s)" -lt $end ] || return 1
        sleep 1
    done
}

# Asks a daemon. One that hangs counts as one that refuses.
ask() { timeout 30 "$@" || return 1; }

do_wait() { deadline=$1; }

do_root() { root=$1 state=$1/var/lib/hacfg; }

# On a host that boots from an image, the verbs keep their notes in memory, and enable no unit.
do_in_image() { in_image=yes state=$root/run/hacfg; }

# Runs the verb in the first COUNT arguments.
run_verb() {
    local count="$1" verb="$2" total
    shift 2
    total=$#
    for word; do
        [ "$count" -le 1 ] || set -- "$@" "$word"
        count=$((count - 1))
    done
    shift $total
    case $in_image:$verb in yes:stage | yes:install | yes:upgrade | yes:take-secret)
        complain "this host boots from an image, so \`$verb\` would not last: rebuild that" || return ;;
    esac
    "do_$(printf %s "$verb" | tr - _)" "$@"
}

run_verbs() {
    local count
    while [ $# -gt 0 ]; do
        count=0
        for word; do
            [ "$word" != , ] || break
            count=$((count + 1))
        done
        run_verb $count "$@" || return
        shift $count
        [ $# = 0 ] || shift
    done
}

main() {
    case ${1-} in
    on | on-any | carry) remote "$@"; return ;;
    root) ;;
    *) [ "$(id -u)" = 0 ] || complain 'connect as root, or use --become' || return ;;
    esac
    trap '' HUP # a lost connection must not leave a daemon stopped
    trap : PIPE
    umask 022
    export LC_ALL=C PATH="$PATH:/usr/sbin:/sbin"
    run_verbs "$@" && return
    [ -z "$has_acted" ] || do_undo
    return 1
}
