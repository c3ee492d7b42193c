# ---- The host as it will be, with the files of --staged and without those of --removed

staged='' removed=''

is_staged() { [ -n "$staged" ] && [ -f "$staged$1" ]; }

is_removed() { case $newline$removed in *"$newline$1$newline"*) ;; *) return 1 ;; esac; }

# Prints where a path's content is now.
source_of() { if is_staged "$1"; then printf %s "$staged$1"; else printf %s "$1"; fi; }

is_link() { [ -L "$1" ] && ! is_staged "$1"; }

# may_once_installed USER ACCESS PATH. The staging folder may be closed, or mounted noexec, so the
# file's mode answers, and the kernel only for the folder that it goes to.
may_once_installed() {
    parent=${3%/*}
    while [ ! -d "$parent/" ]; do parent=${parent%/*}; done
    as "$1" test -x "$parent/" || return 1
    case $2 in read) bit=4 ;; *) bit=1 ;; esac
    case $as_uid:,$as_groups, in
    0:*) [ "$2" = read ] || has_bits 0111 ;;
    "$uid":*) has_bits "0${bit}00" ;;
    *,"$(stat -c %g -- "$staged$3")",*) has_bits "0${bit}0" ;;
    *) has_bits "$bit" ;;
    esac
}

# in_future_root COMMAND...: runs it in a root that has the staged files, and links to all else.
# That root is in memory, and only the command sees it.
in_future_root() {
    # shellcheck disable=SC2016 # for the inner shell
    timed unshare --mount --propagation slave sh -ec '
        staged=$1 removed=$2 && shift 2 && cd "${staged:-/}"
        mount -n -t tmpfs -o mode=755 hacfg /tmp && mkdir /tmp/.real && ln -s . /tmp/tmp
        mount -n --rbind / /tmp/.real
        mirror() {
            [ ! -L "/tmp$1" ] || rm "/tmp$1"
            [ ! -d "/tmp$1" ] || [ -z "$1" ] || return 0
            mkdir -p "/tmp$1"
            ln -s "/tmp/.real$1"/* "/tmp/.real$1"/.[!.]* "/tmp$1/" 2>/dev/null || :
            rm -f "/tmp$1/*" "/tmp$1/.[!.]*"
        }
        vacate() {
            at="" rest=${1#/}
            while [ "$rest" != "${rest#*/}" ]; do
                at=$at/${rest%%/*} rest=${rest#*/} && mirror "$at"
            done
            rm -f "/tmp$1"
        }
        mirror ""
        printf %s "$removed" | while IFS= read -r path; do vacate "$path"; done
        [ -z "$staged" ] || find . -type f ! -path "./tmp/*" ! -path "./.real/*" |
            while IFS= read -r path; do
                vacate "${path#.}" && cp -p "$path" "/tmp/$path"
            done
        exec chroot /tmp "$@"' sh "$staged" "$removed" "$@"
}

# once_installed COMMAND...
once_installed() { if [ -n "$staged$removed" ]; then in_future_root "$@"; else timed "$@"; fi; }
