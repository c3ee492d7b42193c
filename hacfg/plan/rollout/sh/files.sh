# Staging files, installing them, and going back. In /var/lib/hacfg:
#
#   staged/         the host's files and new secrets, each under its path
#   staged.list     what to do with them
#   undo.files      each path that has changed since the last `keep`, after the backup that has it
#   undo.verbs      what brings the daemons back once those are restored
#   backup/TIME/    whatever was replaced or removed

has_acted=
backup=

checksum() { sha256sum <"$1" | cut -d' ' -f1; }

# Prints the other fields of the rows of one kind.
rows() { sed -n "s/^$1$tab//p" "$state/staged.list"; }

journal() {
    has_acted=yes
    mkdir -p "$state" && chmod 700 "$state" && printf '%s\n' "$2" >>"$state/$1"
}

add_account() {
    getent passwd "$1" >/dev/null && return
    getent group "$3" >/dev/null || getent group "$1" >/dev/null || groupadd -g "$3" "$1" || return
    getent group "$3" >/dev/null || set -- "$1" "$2" "$1"
    useradd --system --no-create-home --shell /usr/sbin/nologin --uid "$2" --gid "$3" "$1"
}

set_owner_and_mode() { { [ -n "$root" ] || chown "$1" "$3"; } && chmod "0$2" "$3"; }

# stage HOST: unpacks what the playbook has sent, and adds the accounts and folders that its checks need.
do_stage() {
    local owner mode path
    chmod 700 "$state" && rm -rf "$state/staged" && mkdir -p "$state/staged" &&
        tar -xmf "$state/staged.tar" --no-same-owner -C "$state" && rm "$state/staged.tar" || return
    printf '%s\n' "$1" >"$state/staged.host"
    rows account | while read -r name uid gid; do add_account "$name" "$uid" "$gid" || exit; done &&
        rows folder | while IFS=$tab read -r owner mode path; do
            mkdir -p "$root$path" && set_owner_and_mode "$owner" "$mode" "$root$path" || exit
        done &&
        rows file | while IFS=$tab read -r _ owner mode _ path; do
            mkdir -p "$state/staged${path%/*}" || exit
            [ ! -e "$state/staged$path" ] ||
                set_owner_and_mode "$owner" "$mode" "$state/staged$path" || exit
        done
}

# save PATH CHECKSUM: a backup may be pruned only if each of its files was as hacfg installed it.
save() {
    if [ -z "$backup" ]; then
        backup=$state/backup/$(date -u +%Y%m%dT%H%M%SZ).$$ is_prunable=yes
    fi
    if [ -e "$root$1" ]; then
        mkdir -p "$backup${1%/*}" && cp -pL "$root$1" "$backup$1" || return
        [ "$(checksum "$backup$1")" = "$2" ] || is_prunable=
        if [ -n "$is_prunable" ]; then : >"$backup/.prunable"; else rm -f "$backup/.prunable"; fi
    fi
    journal undo.files "${backup##*/}$tab$1"
}

# put SOURCE PATH: in one step, and through a link.
put() {
    local target new
    mkdir -p "$root${2%/*}/" && target=$(readlink -f "$root$2") &&
        new=$(mktemp "${target%/*}/.hacfg.XXXXXX") || return
    cp -p "$1" "$new" &&
        { [ ! -e "$target" ] || [ -n "$root" ] || chgrp --reference="$target" "$new"; } &&
        mv -f "$new" "$target" || { rm -f "$new"; return 1; }
    [ -n "$root" ] || ! command -v restorecon >/dev/null || restorecon "$target"
}

has_systemd() { [ -z "$root" ] && [ -d /run/systemd/system ]; }

# Has the system read a file that is not a scheduler's.
load() {
    has_systemd || return 0
    case $1 in
    /etc/systemd/*) systemctl daemon-reload ;;
    /etc/tmpfiles.d/*.conf) [ ! -e "$1" ] || systemd-tmpfiles --create "$1" ;;
    /etc/sysctl.d/*.conf) [ ! -e "$1" ] || sysctl -q -p "$1" ;;
    esac
}

# install PART: munge, slurm, htcondor or all. The files of no part go with the first.
do_install() {
    local part owner mode known path staged
    [ -e "$state/staged.list" ] || complain 'nothing is staged: run the first step again' || return
    while IFS=$tab read -r part owner mode known path; do
        case $part:$1 in "$1:$1" | other:* | ?*:all) ;; *) continue ;; esac
        staged=$state/staged$path
        if [ -e "$staged" ] && ! { [ -e "$root$path" ] &&
            [ "$(checksum "$staged")" = "$(checksum "$root$path")" ]; }; then
            save "$path" "$known" && put "$staged" "$path" && load "$path" || return
        fi
        set_owner_and_mode "$owner" "$mode" "$root$path" || return
    done <<ROWS
$(rows file)
ROWS
    while IFS=$tab read -r part known path; do
        case $part:$1 in "$1:$1" | ?*:all) do_set_aside "$path" "$known" || return ;; esac
    done <<ROWS
$(rows retired)
ROWS
}

do_set_aside() { [ ! -e "$root$1" ] || { save "$1" "${2-}" && rm "$root$1" && load "$1"; }; }

# has PATH CHECKSUM: or the start of one. It tells a host that has booted a new image.
do_has() {
    case $(checksum "$1" 2>/dev/null) in "$2"*) ;; *)
        complain "$1 is not the new one: rebuild this host's image, and reboot it" ;;
    esac
}

# copy OLD NEW: a daemon's state. What is at NEW already stays beside it, under a number.
do_copy() {
    if [ -d "$1" ]; then
        mkdir -p "$2" && cp -a --backup=numbered "$1/." "$2/"
    else
        mkdir -p "${2%/*}/" && cp -a --backup=numbered "$1" "$2"
    fi
}

# From here on, there is no going back but by another rollout.
do_keep() {
    has_acted=
    rm -f "$state/undo.files" "$state/undo.verbs"
}

# Each path's first row, which names the backup that has it as the daemons last read it.
first_changes() { [ ! -e "$state/undo.files" ] || awk -F"$tab" '!seen[$2]++' "$state/undo.files"; }

restore_files() {
    first_changes | while IFS=$tab read -r time path; do
        if [ -e "$state/backup/$time$path" ]; then
            put "$state/backup/$time$path" "$path" || exit
        else
            rm -f "$root$path"
        fi
        load "$path"
        echo "restored $path" >&2
    done
}

# Goes back to the last `keep`.
do_undo() {
    local verbs status=0
    verbs=$(for unit in $units; do
        [ ! -e "$state/undo.verbs" ] || awk -v unit="$unit" '$2 == unit && !seen[$0]++' "$state/undo.verbs"
    done)
    restore_files || return
    while read -r verb unit daemon; do
        [ -z "$verb" ] || back "$verb" "$unit" "$daemon" || status=1
    done <<VERBS
$verbs
VERBS
    do_keep
    release_htcondor && return $status
}

# Opens what a rollout that was cut short has left drained.
do_reopen() {
    release_htcondor && unpause &&
        if [ -e "$state/drained" ] || [ -e "$state/closed" ]; then do_resume; fi
}

# finish BACKUPS: records what is installed, and prunes all but so many backups.
do_finish() {
    local most="$1"
    mv "$state/installed.next" "$state/installed.json" &&
        rm -rf "$state"/staged* "$state/carried" || return
    [ ! -e "$state/undo.files" ] || return 0
    set -- "$state"/backup/*/.prunable
    while [ -e "${1-}" ] && [ $# -gt "$most" ]; do
        rm -rf "${1%/*}"
        shift
    done
}
