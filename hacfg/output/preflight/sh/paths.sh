# ---- Looking at paths, any of which may be on a mount that hangs

time_limit=10 # seconds
hung=

timed() { timeout -s KILL "$time_limit" "$@"; }

# as USER COMMAND...: not through su or runuser, whose PAM sessions write logs and make folders.
as() {
    if [ "$1" = anybody ]; then # an ordinary user
        as_uid=65534 as_gid=65534 as_groups=65534
    else
        as_uid=$(id -u -- "$1") && as_gid=$(id -g -- "$1") || return
        as_groups=$(id -G -- "$1" | tr ' ' ,)
    fi
    shift
    if [ "$as_uid" = "$me" ]; then
        timed "$@"
    elif timed setpriv --help 2>&1 | grep -q reuid; then
        timed setpriv --reuid="$as_uid" --regid="$as_gid" --groups="$as_groups" "$@"
    else
        timed chroot --userspec="$as_uid:$as_gid" --groups="$as_groups" / "$@"
    fi
}

# may USER ACCESS PATH FIX [LEVEL]. The kernel answers, so ACLs, parents and mount options count.
may() {
    who=$1
    [ "$1" != anybody ] || who='ordinary users'
    if ! as "$1" true 2>/dev/null; then
        why='cannot act as that account'
        [ "$me" = 0 ] || why='needs root'
        skip "whether $who can $2 $3" "$why"
        return 1
    fi
    if is_staged "$3"; then
        may_once_installed "$@"
    else
        case $2 in
        read) as "$1" test -r "$3" ;;
        run) as "$1" test -x "$3" ;;
        write) as "$1" test -w "$3/." ;;
        esac
    fi && return
    "${5:-fail}" "$who cannot $2 $3, which is $ownership" "them able to" \
        "$4; if that is so already, look at its parent folders and its mount's options"
    return 1
}

# Whether the path's file system responds in time.
# A process that is stuck in the kernel would keep a pipe open, so this one is given none.
responds() {
    { timed stat -f -- "$1/."; } >/dev/null 2>&1
    case $? in 124 | 137) return 1 ;; esac
}

# inspect PATH [USER]: sets `state`, and for a path that is there its `type`, `owner`, `mode` and
# so on. USER looks where root may not, as on NFS, and is then the `reader`.
inspect() {
    state=hung reader=
    is_under_hung "$1" && return 1
    is_removed "$1" && { state=missing; return 1; }
    responds "$1" || return 1
    facts=$(timed stat -L -c '%u %a %s %U %F' -- "$(source_of "$1")" 2>&1) ||
        case $me:${2:-root}:$facts in
        0:root:*) ;;
        0:*'Permission denied'*)
            reader=$2 facts=$(as "$2" stat -L -c '%u %a %s %U %F' -- "$1" 2>&1) ;;
        esac
    case $facts in
    [0-9]*) state=present ;;
    *'No such file'* | *'Not a directory'*) state=missing; return 1 ;;
    *'Permission denied'*) state=closed; return 1 ;;
    *) state=broken; return 1 ;;
    esac
    uid=${facts%% *} facts=${facts#* }
    mode=$(printf %04d "${facts%% *}") facts=${facts#* }
    bytes=${facts%% *} facts=${facts#* }
    owner=${facts%% *}
    case $facts in *' regular '*) type='file' ;; *directory) type=directory ;; *) type= ;; esac
    [ "$owner" != UNKNOWN ] || owner="uid $uid"
    ownership="$owner's with mode $mode"
}

# For a file whose absence another check reports.
is_there() { inspect "$1" && [ "$type" = file ]; }

# `hung` has a line for each storage that did not answer, so that each is waited for once.
is_under_hung() {
    unchecked=$hung
    while [ -n "$unchecked" ]; do
        case $1/ in "${unchecked%%"$newline"*}"/*) return 0 ;; esac
        unchecked=${unchecked#*"$newline"}
    done
    return 1
}

# present LEVEL TYPE PATH USER FIX: inspects a file or directory, and reports if there is none.
present() {
    if inspect "$3" "$4"; then
        [ "$type" != "$2" ] || return 0
        fail "$3 is not a $2" "a $2" "$5"
    else
        report_unseen "$3" || "$1" "$3 is missing" "a $2" "$5"
    fi
    return 1
}

# Reports why `inspect` failed, unless the path is simply missing.
report_unseen() {
    case $state:$me in
    missing:*) return 1 ;;
    hung:*)
        if is_under_hung "$1"; then
            skip "$1" "its storage does not answer"
        else
            fail "$1 gave no answer in $time_limit s" "one" "check its file server and its mount"
        fi ;;
    closed:0)
        fail "$1 cannot be accessed" "access" "open its parent folders with chmod a+x" ;;
    closed:*) skip "$1" "needs root" ;;
    *) fail "$1 cannot be examined (${facts##*: })" "no error" "repair or mount it again" ;;
    esac
}

# Whether the inspected path has any of these mode bits.
has_bits() { [ $((0$mode & $1)) -ne 0 ]; }

owned_by() { [ "$uid" = "$(id -u -- "$1" 2>/dev/null)" ]; }

# content PATH USER: prints the inspected file.
content() {
    timed cat -- "$(source_of "$1")" 2>/dev/null ||
        { ! is_staged "$1" && as "${reader:-$2}" cat -- "$1" 2>/dev/null; }
}

# readable PATH USER
readable() {
    content "$@" >/dev/null && return
    why='it cannot be read'
    [ "$me" = 0 ] || why='needs root'
    skip "the content of $1" "$why"
    return 1
}

# restore PATH OWNER MODE: prints the commands that set the owner and the mode.
restore() { printf 'chown %s %s && chmod %s %s' "$2" "$(quoted "$1")" "$3" "$(quoted "$1")"; }

# wrong_mode LEVEL PATH OWNER MODE
wrong_mode() { "$1" "$2 is $ownership" "$3's with mode $4" "$(restore "$2" "$3" "$4")"; }
