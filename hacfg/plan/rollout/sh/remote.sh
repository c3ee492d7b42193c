# What runs on the admin's machine. It logs in as root, or as someone whom sudo does not ask.

ssh_options='-oConnectTimeout=20 -oServerAliveInterval=10 -oServerAliveCountMax=3'
# shellcheck disable=SC2016 # for the host's shell
as_root='$([ "$(id -u)" = 0 ] || echo sudo -n)'

quoted() { for word; do printf " '%s'" "$(printf %s "$word" | sed "s/'/'\\\\''/g")"; done; }

# shellcheck disable=SC2029,SC2086
log_in() { ssh $ssh_options "$1" "$as_root $2"; }

# on HOSTS VERB...      with ssh, or for several with clush
# on-any HOSTS VERB...  the same, for hosts that may be switched off
# carry HOST PATH HOST  takes a file or folder to /var/lib/hacfg/carried on the second host
remote() {
    local how="$1" hosts="$2" archive said status
    shift 2
    case $how:$hosts in
    carry:*)
        archive=$(mktemp) || return
        log_in "$hosts" "tar -cf - -C$(quoted "${1%/*}/" "./${1##*/}")" >"$archive" &&
            log_in "$2" "rm -rf $state/carried" </dev/null &&
            log_in "$2" "mkdir -p $state/carried" </dev/null &&
            log_in "$2" "tar -xpf - -C $state/carried" <"$archive"
        status=$?
        rm -f "$archive"
        return $status
        ;;
    on-any:*)
        # ssh ends with 255 where it cannot connect, which would hide a lower status from clush -S.
        said=$(clush -qb -o "$ssh_options" -w "$hosts" "$as_root sh -s --$(quoted "$@") || echo FAILED" <"$0") &&
            ! printf '%s\n' "$said" | grep -x FAILED >/dev/null || complain "$said"
        ;;
    *[[,]*) clush -qbS -o "$ssh_options" -w "$hosts" "$as_root sh -s --$(quoted "$@")" <"$0" ;;
    *) log_in "$hosts" "sh -s --$(quoted "$@")" <"$0" ;;
    esac
}
