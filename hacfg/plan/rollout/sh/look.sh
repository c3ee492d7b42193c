# What the playbook tells hacfg of a host. It changes nothing.

say() { (IFS=$tab && printf '%s\n' "$*"); }

# describe KIND PATH [CHECKSUM]: a file's text goes along only if the tree does not have it.
describe() {
    local sum=-
    [ -e "$root$2" ] || return 0
    [ -d "$root$2" ] || sum=$(checksum "$root$2")
    say "$1" "$(stat -Lc %u "$root$2")" "$(stat -Lc %a "$root$2")" "$sum" "$2"
    [ "$1" != file ] || [ "$sum" = "${3-}" ] || say text "$sum" "$(gzip <"$root$2" | base64 -w0)"
}

# A mount point, or a folder inside a file system that is not a local one.
is_mounted() {
    case $(timeout 10 stat -fc %T "$1/." 2>/dev/null) in
    '' | ext* | xfs | btrfs | zfs | f2fs | tmpfs | ramfs | overlay* | squashfs) timeout 10 mountpoint -q "$1/." ;;
    esac
}

do_see_file() { describe file "$@"; }

do_see_secret() { describe secret "$1"; }

do_see_folder() { describe folder "$1"; }

do_see_storage() { [ -n "$root" ] || is_mounted "$1" || say unmounted "$1"; }

do_see_account() { [ -n "$root" ] || ! id -u "$1" >/dev/null 2>&1 || say account "$1" "$(id -u "$1")"; }

# see-rest PATH...: other than these, what an earlier run installed and what else the daemons read.
do_see_rest() {
    local record="$state/installed.json"
    if [ -e "$record" ]; then
        say record "$(base64 -w0 <"$record")"
        grep -o '"/[^"]*"' "$record" | cut -d'"' -f2 | sort -u |
            while IFS= read -r path; do [ ! -e "$root$path" ] || say exists "$path"; done
    fi
    {
        [ ! -e "$record" ] || grep -o '"path": "[^"]*"' "$record" | cut -d'"' -f4
        [ -n "$root" ] || printf '%s\n' /etc/slurm/*.conf /etc/condor/condor_config /etc/condor/config.d/*
    } | sort -u | while IFS= read -r path; do
        for listed; do [ "$listed" != "$path" ] || continue 2; done
        [ -d "$root$path" ] || describe file "$path"
    done
}

# see-unfinished SECRET...: what has changed since the last `keep`.
do_see_unfinished() {
    first_changes | while IFS=$tab read -r time path; do
        is_interim_secret "$path" && continue
        if [ -e "$state/backup/$time$path" ]; then
            say before "$(checksum "$state/backup/$time$path")" "$path"
            for secret; do [ "$secret" != "$path" ] || continue 2; done
            say text "$(checksum "$state/backup/$time$path")" "$(gzip <"$state/backup/$time$path" | base64 -w0)"
        else
            say before - "$path"
        fi
    done
    for name in undo.verbs drained closed paused turned-off found-off held; do
        [ ! -e "$state/$name" ] || say unfinished $name
    done
    [ ! -e "$state/staged.list" ] || say staged yes
    for file in "$state"/due/*; do [ ! -e "$file" ] || say due "${file##*/}"; done
}

do_see_services() {
    has_systemd || return 0
    say systemd yes
    for unit in $units; do ! is_running "$unit" || say running "$unit"; done
    ! is_running slurmctld || ! is_in_control || say leads slurmctld
    ! grep -qsx 'condor_\(collecto\|schedd\|startd\).*' /proc/[0-9]*/comm || say works condor
}
