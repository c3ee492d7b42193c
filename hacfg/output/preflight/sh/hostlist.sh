# ---- Finding this host in patterns such as r[01-50]n[01-40], without writing them out

# hosts KIND PATTERN [ADDRESSES...]: a row of host_table. Its names and addresses pair up in order.
# A host's own short name is never certain, since the site may have it in two domains.
hosts() {
    index_of "$host" "$2" || return 0
    certainty=1
    [ "${1%/*}" != "$wanted_folder" ] || certainty=2
    if [ "$listed" = "$host" ]; then case $argument:$host in ?*:* | *.*) certainty=3 ;; esac; fi
    [ "$certainty" -ge "$best" ] || return 0
    [ "$certainty" = "$best" ] || candidates=
    best=$certainty candidates=${candidates:+$candidates or }$listed kind=$1 address=
    shift 2
    for addresses; do
        count_names "$addresses"
        if [ "$index" -lt "$count" ]; then
            name_at "$addresses"
            address=$name
            return
        fi
        index=$((index - count))
    done
}

# dynamic KIND [SUBNET]: a row of dynamic_table, for hosts whose names the site does not know.
dynamic() {
    if [ -n "$wanted_folder" ]; then
        [ "${1%/*}" = "$wanted_folder" ] || return 0
    elif [ $# = 2 ]; then
        own_addresses "the subnet $2" && address_in "$2" || return 0
    fi
    candidates=${candidates:+$candidates or }${1%/*} kind=$1 its_subnet=${2:-}
}

# on NAME...: whether this host is of one of these kinds or folders.
on() { among "$kind" "$@" || among "$folder" "$@"; }

# Leading zeros would make it octal.
decimal() { number=${1#"${1%%[!0]*}"}; number=${number:-0}; }

# Takes `text` and `ranges` off the front of `pattern`, and sets `size` to the numbers in those.
next_bracket() {
    case $pattern in *\[*) ;; *) return 1 ;; esac
    text=${pattern%%\[*} bracket=${pattern#*\[} pattern=${pattern#*\]}
    ranges=${bracket%%\]*}, size=0
    while next_range; do size=$((size + high - low + 1)); done
    ranges=${bracket%%\]*},
}

# Takes `low`, `high` and `width` off the front of `ranges`.
next_range() {
    [ -n "$ranges" ] || return 1
    range=${ranges%%,*} ranges=${ranges#*,}
    low=${range%-*}
    width=${#low}
    decimal "$low" && low=$number
    decimal "${range#*-}" && high=$number
}

count_names() {
    pattern=$1 count=1
    while next_bracket; do count=$((count * size)); done
}

# index_of NAME PATTERN: sets `index`, from 0, and `listed` to the pattern's form of the name.
# Either of them may lack the domain.
index_of() {
    rest=$1 pattern=$2 index=0
    case $rest in "${pattern%%[.[]*}"*) ;; *) return 1 ;; esac
    while next_bracket; do
        case $rest in "$text"[0-9]*) rest=${rest#"$text"} ;; *) return 1 ;; esac
        digits=${rest%%[!0-9]*}
        rest=${rest#"$digits"} index=$((index * size))
        [ ${#digits} -le 9 ] || return 1
        while :; do
            next_range || return 1
            decimal "$digits"
            if [ "$number" -ge "$low" ] && [ "$number" -le "$high" ]; then
                [ ${#digits} -ne $((${#number} > width ? ${#number} : width)) ] || break
            fi
            index=$((index + high - low + 1))
        done
        index=$((index + number - low))
    done
    listed=${1%"$rest"}$pattern
    case $rest in "$pattern" | "$pattern".*) return 0 ;; esac
    case $pattern in "$rest".*) return 0 ;; esac
    return 1
}

# name_at PATTERN: sets `name` to the one at `index` among its `count`.
name_at() {
    pattern=$1 name=
    while next_bracket; do
        count=$((count / size))
        offset=$((index / count)) index=$((index % count))
        while next_range && [ "$offset" -gt $((high - low)) ]; do
            offset=$((offset - (high - low + 1)))
        done
        name=$name$text$(printf "%0${width}d" $((low + offset)))
    done
    name=$name$pattern
}
