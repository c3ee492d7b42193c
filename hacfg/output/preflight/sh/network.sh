# ---- The groups host, dns and ports

# An address as 8 or 32 hex digits, so that every spelling of it compares equal.
hex() (
    case $1 in
    *:*.*) hex "${1%:*}:$(hex "${1##*:}" | sed 's/..../&:/')" ;;
    *:*)
        IFS=: front='' back=''
        for part in ${1%%::*}; do front=$front$(printf %04x "0x$part"); done
        case $1 in *::*) for part in ${1#*::}; do back=$back$(printf %04x "0x$part"); done ;; esac
        while [ $((${#front} + ${#back})) -lt 32 ]; do front=${front}0; done
        echo "$front$back" ;;
    *)
        IFS=.
        for part in $1; do printf %02x "$part"; done
        echo ;;
    esac
)

is_numeric() { case $1 in *:*) ;; *[!0-9.]*) return 1 ;; esac; }

is_loopback() { case $1 in 127.* | ::1) ;; *) return 1 ;; esac; }

# Sets `own` to this host's addresses. From /proc, since a minimal system has no `ip`.
own_addresses() {
    [ -r /proc/net/fib_trie ] || { skip "$1" "/proc/net/fib_trie cannot be read"; return 1; }
    own=$({
        sed -n '/|-- /h; /32 host LOCAL/{g; s/.* //; /^127\./!p;}' /proc/net/fib_trie
        sed '/^0\{31\}1/d; /^fe80/d; s/ .*//; s/..../&:/g; s/:$//; s/:00\{0,2\}/:/g' \
            /proc/net/if_inet6 2>/dev/null
    } | sort -u | tr '\n' ' ')
    own=${own% }
}

# overlap ADDRESSES ADDRESSES: whether one is in both lists.
overlap() {
    for left in $1; do
        for right in $2; do [ "$(hex "$left")" != "$(hex "$right")" ] || return 0; done
    done
    return 1
}

# Sets `resolved` to a name's addresses.
resolve() {
    resolved=$(timed getent ahosts -- "$1" 2>/dev/null | sed 's/[ %].*//' | sort -u | tr '\n' ' ')
    resolved=${resolved% }
    [ -n "$resolved" ]
}

# host_name LEVEL [DOMAIN]
host_name() {
    if [ "${nodename%%.*}" != "${host%%.*}" ]; then
        "$1" "this host calls itself $nodename" "$host" "hostnamectl set-hostname $(quoted "$host")"
    elif [ $# = 2 ] && [ "$nodename" != "${nodename%%.*}" ] && [ "${nodename#*.}" != "$2" ]; then
        warn "this host calls itself $nodename" "the domain $2" "rename it, or set its \`domain\`"
    else
        ok "$nodename is a host of $folder"
    fi
}

# host_address LEVEL
host_address() {
    [ -n "$address" ] && own_addresses "the address $address" || return 0
    resolved=$address
    if ! is_numeric "$address"; then
        needs "the address $address" getent || return 0
        if ! resolve "$address"; then
            fail "$address does not resolve" "an address of this host" "add it to DNS or /etc/hosts"
            return
        fi
    fi
    if overlap "$resolved" "$own"; then
        ok "this host has the address $address"
    elif is_loopback "$resolved"; then
        warn "$address is $resolved here" "one of ${own:-its own addresses}" "correct /etc/hosts"
    else
        [ "$resolved" = "$address" ] || resolved="$address ($resolved)"
        "$1" "this host has ${own:-no address}" "$resolved" \
            "correct the interface or the site's \`address\`; behind NAT, use --skip host"
    fi
}

# subnet LEVEL CIDR
subnet() {
    own_addresses "the subnet $2" || return 0
    if address_in "$2"; then
        ok "$each is in $2"
    else
        "$1" "this host has ${own:-no address}" "one in $2" \
            "correct the interface, or its \`network\`"
    fi
}

# interface LEVEL NETWORK [CIDR]: this host has its address on a further network.
interface() {
    first_address=$address best=0 address=
    interface_table "$2" # it finds the same kind again, with the address on that network
    if [ -n "$address" ]; then host_address "$1"; elif [ $# = 3 ]; then subnet "$1" "$3"; fi
    address=$first_address
}

# route_to SERVER [CIDR]: a route leads there, from an address in CIDR. It sends nothing.
route_to() {
    needs "the route to $1" ip getent || return 0
    resolved=$1
    is_numeric "$1" || resolve "$1" || return 0 # `peer` reports that
    own=$(ip -o route get "${resolved%% *}" 2>/dev/null | sed -n 's/.* src \([^ ]*\).*/\1/p')
    if [ -z "$own" ]; then
        fail "no route leads to $1" "one, as the scheduler calls that address" \
            "bring up the interface on its network, or add a route"
    elif [ $# = 1 ] || address_in "$2"; then
        ok "$1 is reached from $own"
    else
        warn "$1 is reached from $own" "from an address in $2" "correct the interface or the routes"
    fi
}

# address_in CIDR: sets `each` to the first of `own` that is in it.
address_in() {
    base=$(hex "${1%/*}") bits=${1#*/}
    for each in $own; do in_subnet "$(hex "$each")" && return; done
    return 1
}

in_subnet() {
    [ ${#1} = ${#base} ] || return 1
    left=$1 right=$base unread=$bits
    while [ "$unread" -gt 0 ]; do
        differing=$((0x${left%"${left#?}"} ^ 0x${right%"${right#?}"}))
        [ $((differing >> (unread < 4 ? 4 - unread : 0))) = 0 ] || return 1
        left=${left#?} right=${right#?} unread=$((unread - 4))
    done
}

# peer LEVEL NAME [ADDRESS]: a name that this host's configuration looks up.
peer() {
    if ! resolve "$2"; then
        "$1" "$2 does not resolve" "${3:-an address}" "add it to DNS or /etc/hosts"
        return
    fi
    for each in $resolved; do
        is_loopback "$each" || continue
        # A host does reach itself there, but may hand that address to others.
        level=$1
        if among "${2%%.*}" "${host%%.*}" "${address%%.*}"; then level=warn; fi
        "$level" "$2 resolves to $each" "${3:-an address that other hosts can reach}" \
            "take the name off that line of /etc/hosts"
        return
    done
    if [ $# = 2 ] || overlap "$3" "$resolved"; then
        ok "$2 resolves to $resolved"
    else
        warn "$2 resolves to $resolved" "$3" "correct DNS, /etc/hosts or the site's \`address\`"
    fi
}

# caller_name LEVEL NAME: a host that an access list knows by the name of its address.
caller_name() {
    if ! resolve "$2"; then
        "$1" "$2 does not resolve" "an address, as an access list names it" \
            "add it to DNS or /etc/hosts"
        return
    fi
    wanted=$(echo "$2" | tr '[:upper:]' '[:lower:]')
    for each in $resolved; do
        is_loopback "$each" && continue
        names=$(timed getent hosts -- "$each" 2>/dev/null | tr '[:upper:]' '[:lower:]' |
            tr -s ' \t\n' ' ' | cut -s -d ' ' -f 2-)
        # shellcheck disable=SC2086 # each name is a word
        among "$wanted" $names && continue
        names=${names% }
        "$1" "$each resolves back to ${names:-no name}" "$2, or HTCondor does not know that host" \
            "give the address that name in reverse DNS or /etc/hosts"
        return
    done
    ok "$2 resolves back to itself"
}

# Without an `address`, other hosts know this one by its name alone.
own_name() { [ -n "$address" ] || peer warn "$host"; }

# port NUMBER PROGRAM: it is free, or held by that program or by one such as PROGRAM_master.
port() {
    [ -r /proc/net/tcp ] || { skip "port $1" "/proc/net/tcp cannot be read"; return; }
    inodes=$(cat /proc/net/tcp /proc/net/tcp6 2>/dev/null | tr -s ' ' |
        sed -n "s/^ *[0-9]*: [0-9A-F]*:$(printf %04X "$1") [^ ]* 0A //p" | cut -d ' ' -f 6)
    [ -n "$inodes" ] || { ok "port $1 is free"; return; }
    holder=
    for pid in $(holders "$inodes"); do
        program=$(cat "/proc/$pid/comm" 2>/dev/null) || continue
        holder="$program (process $pid)"
        if [ "$(stat -L -c %d:%i "/proc/$pid/root" 2>/dev/null)" != "$(stat -c %d:%i /)" ]; then
            holder="$holder in a container"
        else
            case $program in "$2" | "$2"[_-]*) ok "port $1 is held by $program"; return ;; esac
            case $staged:$program in ?*:slurmctld | ?*:slurmd | ?*:slurmdbd | ?*:condor_*)
                ok "port $1 is held by $program, on the configuration that is to be replaced"
                return ;;
            esac
        fi
    done
    if [ -z "$holder" ] && [ "$me" != 0 ]; then
        skip "what holds port $1" "needs root"
    else
        fail "port $1 is held by ${holder:-a process that is not visible here}" "it free for $2" \
            "stop that program, or give the site another port"
    fi
}

# The processes that have any of these sockets open.
holders() {
    for inode in $1; do
        # shellcheck disable=SC2012 # not every find can match a link's target
        ls -ln /proc/[0-9]*/fd/ 2>/dev/null |
            sed -n "/^\/proc/h; /socket:\[$inode\]/{g; s/[^0-9]//g; p;}"
    done
}
