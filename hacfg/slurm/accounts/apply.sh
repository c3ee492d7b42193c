# Gives slurmdbd's database the site's QOS and accounts. It deletes nothing, and sends nothing that
# the database has already. Run it as root on a controller, before slurmctld reads a slurm.conf
# that names them:
#
#   ssh root@CONTROLLER sh -s < accounts.sh
#
# Its arguments, after `sh -s --`, are [-n] [-e] [-s NAME]... [FILE]:
#
#   -n       only print the commands
#   -e       succeed although some limits must wait for slurmctld to register their TRES
#   -s NAME  change this QOS or account although it is in another site's database already
#   FILE     in place of /etc/slurm/hacfg-accounts.conf

# shellcheck disable=SC2016
accounts_program='PROGRAM'

# With auth/slurm a daemon signs for each command, and this host may run none yet.
reach_slurmdbd() {
    said=$(timeout 60 sacctmgr --noheader show cluster 2>&1) && return
    if grep -qsi '^AuthType=auth/slurm' /etc/slurm/slurm.conf && ! systemctl is-active --quiet sackd &&
        [ -z "$(find /run/slurm* -name sack.socket 2>/dev/null)" ]; then
        trap 'systemctl stop sackd' EXIT
        systemctl start sackd || echo 'install sackd here: sacctmgr needs it until slurmctld runs' >&2
        said=$(timeout 60 sacctmgr --noheader show cluster 2>&1) && return
    fi
    printf 'sacctmgr cannot reach slurmdbd, so no QOS or account was changed:\n%s\n' "$said" >&2
    return 1
}

# Each row is a kind and a command's arguments, or a kind and a message, with tabs between.
accounts_rows() { ALLOWED=$allowed awk "$accounts_program" "$file"; }

rows_of_kind() { printf '%s\n' "$rows" | sed -n "s/^$1$IFS//p"; }

# Prints each command, and keeps what it says. Slurm 22.05 exits with 0 on some refusals.
send_accounts() {
    said=
    while read -r row; do
        # shellcheck disable=SC2086
        set -- $row
        [ $# -gt 0 ] || continue
        printf 'sacctmgr %s\n' "$row" | tr '\t' ' '
        [ -n "$is_dry" ] || said="$said$(timeout 300 sacctmgr --immediate "$@" 2>&1 </dev/null)
"
    done <<ROWS
$1
ROWS
}

apply_accounts() (
    export LC_ALL=C
    is_dry='' is_early='' allowed='' sent='' OPTIND=1
    while getopts nes: flag; do
        case $flag in
        n) is_dry=yes ;;
        e) is_early=yes ;;
        s) allowed="$allowed,$OPTARG" ;;
        *) return 2 ;;
        esac
    done
    shift $((OPTIND - 1))
    file=${1:-/etc/slurm/hacfg-accounts.conf}
    [ -r "$file" ] || { echo "cannot read $file: install this controller's files first" >&2; return 1; }
    reach_slurmdbd || return
    IFS=$(printf '\t')
    set -f
    # One change can clear the way for another, as when two QOS swap which preempts which.
    for round in 1 2 3 4 5 6 7 8; do
        rows=$(accounts_rows) || return
        if [ -n "$(rows_of_kind shared)" ]; then
            echo 'nothing was changed, since other clusters share these:' >&2
            rows_of_kind shared >&2
            echo 'Give them the values that they have, or leave those out. To change one for all, pass -s NAME.' >&2
            return 1
        fi
        commands=$(rows_of_kind run)
        [ -n "$commands" ] || break
        if [ "$commands" = "$sent" ] || [ $round = 8 ]; then
            printf '%s\n' "$commands" | tr '\t' ' ' | sed '1i the database has not taken these:
                s/^/  sacctmgr /' >&2
            printf '%s' "$said" >&2
            return 1
        fi
        sent=$commands allowed="$allowed,$(rows_of_kind new | paste -sd, -)"
        send_accounts "$commands"
        [ -z "$is_dry" ] || break
    done
    waiting=$(rows_of_kind waits | sort -u | paste -sd, -)
    if [ -z "$waiting" ]; then
        [ -n "$sent" ] || echo 'the database has every QOS and account already'
    elif [ -z "$is_early$is_dry" ]; then
        echo "all else is applied, but the database has no TRES $waiting yet." \
            'Start or reconfigure slurmctld, which registers it, and run this again.' >&2
        return 3
    else
        echo "the limits on $waiting wait for slurmctld to register that"
    fi
)
