# ---- The groups software and accounts

os_release() { sed -n "s/^$1=//p" /etc/os-release | tr -d "\"'"; }

# system FAMILY [NAME]: without a name, the site only assumes the family.
system() {
    [ -r /etc/os-release ] || { skip "the OS" "there is no /etc/os-release"; return; }
    distribution=$(os_release ID) release=$(os_release VERSION_ID)
    [ "$(os_release VERSION_CODENAME)" != forky ] || release=14 # testing has no VERSION_ID
    case " $distribution $(os_release ID_LIKE) " in
    *' debian '* | *' ubuntu '*) family=debian ;;
    *' rhel '* | *' fedora '*) family=el distribution=el ;;
    *suse* | *' sles '*) family=suse distribution=sles ;;
    *) family= ;;
    esac
    found=$distribution${release%%.*} fix="set this host's \`os\`, and build again"
    if [ "$family" = "$1" ] && [ "$found" = "${2:-$found}" ]; then
        ok "the OS is $found"
    elif [ $# = 2 ] && [ "${family:-$1}" != "$1" ]; then
        fail "the OS is $found" "$2, which keeps its files elsewhere" "$fix"
    else
        warn "the OS is $found" "${2:-one like Debian, which hacfg assumes}" "$fix"
    fi
}

# A release as a number that sorts.
sort_key() (
    IFS=. total=0 parts=0
    for part in $1 0 0; do
        decimal "$part"
        [ $((parts += 1)) -gt 3 ] || total=$((total * 10000 + number))
    done
    echo "$total"
)

# Sets `found` to a program's release. Slurm's commands and slurmdbd read their file first, and an
# older release may refuse the staged one.
release_of() {
    case $1 in condor*) flag= ;; *) flag=-V ;; esac
    for runner in timed ${staged:+in_future_root}; do
        # Without the file, they would wait for it.
        case $runner:$1 in timed:sinfo) [ -r /etc/slurm/slurm.conf ] || continue ;; esac
        found=$("$runner" env SLURM_CONF=/etc/slurm/slurm.conf "$1" ${flag:+"$flag"} 2>/dev/null |
            sed -n '1s/^[^0-9]*\([0-9]\{1,4\}\.[0-9]\{1,4\}\.[0-9]\{1,4\}\).*/\1/p')
        [ -z "$found" ] || return 0
    done
    found=
}

# version LEVEL PROGRAM WANTED [OLDEST]: LEVEL is for another series. WANTED may be empty.
version() {
    if ! has "$2"; then
        fail "$2 is not installed" "${3:-it}" "install it, or put its folder in PATH"
        return
    fi
    # With no file named, Slurm's commands would ask a controller for one.
    if [ "$2" = sinfo ] && [ ! -r "$(source_of /etc/slurm/slurm.conf)" ]; then
        skip "the version of $2" "it does not run without slurm.conf"
        return
    fi
    release_of "$2"
    fix="install that release, or give the site the real one and build again"
    if [ -z "$found" ] && [ "$2" = slurmdbd ] && [ "$me" != 0 ]; then
        skip "the version of $2" "needs root" # it reads its configuration first
    elif [ -z "$found" ]; then
        skip "the version of $2" "it printed none"
    elif [ "$(sort_key "$found")" -lt "$(sort_key "${4:-0}")" ]; then
        fail "$2 is $found" "$4 or newer, for the options that it is given" "$fix"
    else
        case $found. in
        "${3:-$found}".*) ok "$2 is $found" ;;
        *)
            level=$1
            [ "${found%.*}" != "${3%.*}" ] || level=warn
            "$level" "$2 is $found" "$3" "$fix" ;;
        esac
    fi
}

# slurm_plugin NAME [FOLDER...]: the folders are those of PluginDir.
slurm_plugin() {
    plugin=$1.so searched=
    shift
    if [ $# = 0 ]; then
        prefix=$(readlink -f "$(command -v slurmd || echo /usr/sbin/slurmd)")
        prefix=${prefix%/*/*}
        set -- "$prefix"/lib*/slurm* "$prefix"/lib/*/slurm*
    fi
    for each; do
        if inspect "$each/$plugin"; then
            ok "Slurm has the plugin $plugin"
            return
        fi
        if inspect "$each/gres_gpu.so"; then searched=$each; fi
    done
    if [ -n "$searched" ]; then
        lacks="$searched has no $plugin" fix='install a Slurm that was built with it'
        case $plugin in
        acct_gather_*) fail "$lacks" "it for acct_gather.conf" "$fix, or its own package" ;;
        auth_*) fail "$lacks" "it for AuthAltTypes" "install it: Debian has it in slurm-wlm-jwt-plugin" ;;
        mpi_*) warn "$lacks" "it for mpi.conf" "$fix, or delete the \`mpi\` block" ;;
        *) fail "$lacks" "it for AutoDetect" "$fix, or list the GPU's \`devices\` instead" ;;
        esac
    else
        skip "the plugin $plugin" "Slurm's plugin folder was not found"
    fi
}

# A check of the hardware, which a drill's hosts lack together with the plugins that measure it.
gather_plugin() { slurm_plugin "$@"; }

# named_program OPTION NAME
named_program() {
    if command -v "$2" >/dev/null; then
        ok "$2, for $1"
    else
        warn "there is no $2 on the PATH" "it for $1" "install it, or give its full path"
    fi
}

# account LEVEL NAME [UID GID]
account() {
    if ! uid=$(timed id -u -- "$2" 2>/dev/null); then
        "$1" "there is no account $2" "one${3:+ with uid $3}" "useradd --system ${3:+--uid $3 }$2"
    elif [ $# = 2 ]; then
        ok "$2 has uid $uid"
    elif [ "$uid" != "$3" ]; then
        "$1" "$2 has uid $uid" "$3" "usermod --uid $3 $2, and chown its files"
    elif gid=$(id -g -- "$2") && [ "$gid" != "$4" ]; then
        warn "$2 has gid $gid" "$4" "change its group, or the \`gid\` in the site"
    else
        ok "$2 has uid $3 and gid $4"
    fi
}
