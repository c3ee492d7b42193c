# ---- The command line

newline='
'

usage() {
    echo "usage: sh preflight.sh [--skip GROUP,...] [HOST]"
    echo "Checks this host as HOST, by default its own name, and changes nothing."
    echo "groups: $groups"
}

misuse() {
    { printf 'preflight.sh: %s\n' "$1"; usage; } >&2
    exit 2
}

leave_out() {
    rest=$1,
    while [ -n "$rest" ]; do
        each=${rest%%,*} rest=${rest#*,}
        # shellcheck disable=SC2086 # a list of plain words
        among "$each" $groups || misuse "there is no group '$each'"
        left_out="$left_out $each "
    done
}

read_arguments() {
    host='' left_out=''
    while [ $# != 0 ]; do
        case $1 in
        -h | --help) usage; exit ;;
        --skip=*) leave_out "${1#*=}" ;;
        --skip) [ $# != 1 ] || misuse "--skip needs a group"; shift; leave_out "$1" ;;
        -*) misuse "there is no option $1" ;;
        *) [ -z "$host" ] || misuse "name one host only"; host=$1 ;;
        esac
        shift
    done
}

# group NAME [TOOL...]: starts a group, and tells whether to run it.
group() {
    group=$1
    shift
    case $left_out in *" $group "*) skip "all" "--skip"; return 1 ;; esac
    needs all cat cut grep id sed sort timeout tr "$@"
}

main() {
    set -u
    PATH=${PATH:+$PATH:}/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
    export PATH LC_ALL=C
    read_arguments "$@"
    cd / || exit # other accounts may not enter the present folder
    me=$(id -u) called=$(uname -n) kind='' address=''
    host=${host:-$called}
    host_table
    if [ -z "$kind" ]; then
        given=$host host=$(printf '%s\n' "$host" | tr '[:upper:]' '[:lower:]')
        [ "$host" = "$given" ] || host_table
    fi
    kind=${kind:-$unnamed_kind}
    # Not even --skip hides this, since the checks that differ among the hosts would be left out.
    group=host
    [ -n "$kind" ] || fail "this host is $host" "one of the hosts of $folder" \
        "run its own folder's script, name the host as an argument, or add it to the site"
    checks
    printf '%s: %s failed, %s warned, %s skipped, %s ok\n' \
        "$host" "$failed" "$warned" "$skipped" "$passed"
    exit $((failed != 0))
}

# The shell has read the whole script by now, so it may have come on standard input.
main "$@" </dev/null
