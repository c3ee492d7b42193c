# ---- The command line

newline='
'

usage() {
    echo "usage: sh preflight.sh [--skip GROUP,...] [--folder FOLDER] [--staged DIR] [HOST]"
    echo "Checks this host as HOST, by default its own name, and changes nothing."
    echo "FOLDER is the host's folder in the tree. A host of a dynamic role may need it."
    echo "With --staged, it is checked as if each file DIR/PATH were installed as /PATH,"
    echo "and with --removed PATH, which may be repeated, as if that file were gone."
    echo "groups: $groups"
    echo "folders: $folders"
}

usage_error() {
    { printf 'preflight.sh: %s\n' "$1"; usage; } >&2
    exit 2
}

skip_groups() {
    rest=$1,
    while [ -n "$rest" ]; do
        each=${rest%%,*} rest=${rest#*,}
        # shellcheck disable=SC2086 # a list of plain words
        among "$each" $groups || usage_error "there is no group '$each'"
        skipped_groups="$skipped_groups $each "
    done
}

choose_folder() {
    # shellcheck disable=SC2086 # a list of plain words
    among "$1" $folders || usage_error "there is no folder '$1' that this script can check"
    wanted_folder=$1
}

choose_staged() {
    staged=$(CDPATH='' cd -- "${1:-/dev/null}" 2>/dev/null && pwd) ||
        usage_error "--staged needs a folder, and cannot enter '$1'"
    staged=${staged%/}
}

add_removed() {
    # in_future_root deletes its own link at this path, so the path must not lead out of that root.
    case $1/ in [!/]* | / | */../* | */.real/* | *"$newline"*)
        usage_error "--removed needs a plain absolute path" ;;
    esac
    removed=$removed$1$newline
}

read_arguments() {
    argument='' skipped_groups='' wanted_folder=''
    while [ $# != 0 ]; do
        case $1 in
        -h | --help) usage; exit ;;
        --skip=*) skip_groups "${1#*=}" ;;
        --skip) [ $# != 1 ] || usage_error "--skip needs a group"; shift; skip_groups "$1" ;;
        --folder=*) choose_folder "${1#*=}" ;;
        --folder) [ $# != 1 ] || usage_error "--folder needs a folder"; shift; choose_folder "$1" ;;
        --staged=*) choose_staged "${1#*=}" ;;
        --staged) choose_staged "${2:-}"; shift ;;
        --removed=*) add_removed "${1#*=}" ;;
        --removed) add_removed "${2:-}"; shift ;;
        -*) usage_error "there is no option $1" ;;
        *) [ -z "$argument" ] || usage_error "name one host only"; argument=$1 ;;
        esac
        shift
    done
}

# group NAME [TOOL...]: starts a group, and tells whether to run it.
group() {
    group=$1
    shift
    case $skipped_groups in *" $group "*) skip "all" "--skip"; return 1 ;; esac
    needs all cat cut grep id sed sort timeout tr "$@"
}

# Sets `kind`, `folder` and `address`, or reports why it cannot. --skip does not hide that.
identify() {
    group=host kind='' address='' candidates='' best=0
    host_table
    if [ -z "$kind" ]; then
        given=$host host=$(printf '%s\n' "$host" | tr '[:upper:]' '[:lower:]')
        [ "$host" = "$given" ] || host_table
    fi
    [ -n "$kind" ] || dynamic_table
    folder=${kind%/*}
    case $best:$kind:$candidates in
    0::) fail "this host is $host" "one of the hosts of ${wanted_folder:-the site}" \
        "name the host as an argument, add it to the site, or for a dynamic role use --folder" ;;
    0:*' or '*) fail "$host may be a host of $candidates" "one dynamic role" "use --folder" ;;
    *' or '*) fail "this host may be $candidates" "one host" "name the host as an argument" ;;
    */windows:*) fail "the site says that $host runs Windows" "a host that this script can check" \
        "check it by hand, or correct its \`os\`" ;;
    *) [ "$folder" = "${wanted_folder:-$folder}" ] ||
        fail "$host is a host of $folder" "one of $wanted_folder" "correct --folder or the name" ;;
    esac
    [ "$failed" = 0 ] || return 1
    if [ "$best" != 0 ] || [ -n "$wanted_folder" ]; then
        return
    elif [ -n "$its_subnet" ]; then
        ok "the site does not name $host; it is in $its_subnet, so it is checked as one of $folder"
    else
        warn "the site does not name $host, so it is checked as one of $folder" \
            "its folder named" "use --folder, or give the dynamic role a network with a subnet"
    fi
}

main() {
    set -u
    PATH=${PATH:+$PATH:}/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
    export PATH LC_ALL=C
    read_arguments "$@"
    cd / || exit # other accounts may not enter the present folder
    me=$(id -u) nodename=$(uname -n)
    host=${argument:-$nodename}
    if identify; then checks; fi
    printf '%s: %s failed, %s warned, %s skipped, %s ok\n' \
        "$host" "$failed" "$warned" "$skipped" "$passed"
    exit $((failed != 0))
}

# The shell has read the whole script by now, so it may have come on standard input.
main "$@" </dev/null
