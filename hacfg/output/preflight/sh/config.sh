# ---- The group config

# can_ask PROGRAM FILE [WITNESS RELEASE]: whether the program can judge the file. Before an upgrade
# it cannot, and WITNESS prints the release that is installed.
can_ask() {
    needs "$2" "$1" || return 1
    if [ -n "$staged$removed" ] && ! in_future_root true 2>/dev/null; then
        skip "$2" "needs root, and a mount namespace to show $1 the staged files"
        return 1
    fi
    case $#:$skipped_groups in 4:*" software "*) ;; *) return 0 ;; esac
    release_of "$3"
    [ "$3$found" != slurmdbd ] || release_of sinfo # slurmdbd prints none if it refuses its file
    case $found. in "$4".*) return 0 ;; esac
    [ "${found%.*}" != "${4%.*}" ] || return 0
    skip "$2" "it is for $4, and $3 is ${found:-of an unknown release}"
    return 1
}

# verdict STATUS PROGRAM FILE [SECRET...]: `said` is the program's output. A parser quotes the line
# that it refuses, so nothing is shown if that may be a secret's.
verdict() {
    status=$1 program=$2 file=$3
    shift 3
    fix="correct the site, and build again"
    for secret; do
        case $said in *"$secret"* | *'"Include" failed'*)
            said="an error in a file that it includes, which may be the secret $secret"
            fix="correct that file; $program shows the line when it is run by hand" ;;
        esac
    done
    said=$(printf '%s\n' "$said" | sed "/^\$/d; s/^$program: //; s/\(Pass[a-z]* *=\).*/\1.../" |
        sed '1!s,^, / ,; 3q' | tr -d '\n')
    case $status:$said in
    0:*error*) warn "$program complains of $file: $said" "no complaint" "$fix" ;;
    0:*) ok "$program accepts $file" ;;
    124: | 137:) fail "$program did not read $file in $time_limit s" "an answer" "run it by hand" ;;
    *) fail "$program refuses $file: ${said:-status $status}" "it accepted" "$fix" ;;
    esac
}

# in_database KIND CLUSTER NAME...: whether slurmdbd has these QOS, or these accounts of a cluster.
in_database() {
    case $1 in
    qos) subject="the site's QOS" query='qos format=Name' ;;
    *) subject="the site's accounts" query="association cluster=$2 format=Account" ;;
    esac
    shift 2
    [ -z "$staged" ] || { skip "$subject" "the rollout adds them"; return; }
    # shellcheck disable=SC2086
    if ! { [ -r /etc/slurm/slurm.conf ] && said=$(timed sacctmgr -nP show $query 2>/dev/null); }; then
        skip "$subject" "sacctmgr cannot reach slurmdbd"
        return
    fi
    said=$(printf '%s\n' "$@" | grep -vxF -e "$said" | head -n 10 | tr '\n' ' ')
    if [ -z "$said" ]; then
        ok "the database has $subject"
    else
        warn "the database lacks ${said% }" "all $subject" "run the tree's accounts.sh here"
    fi
}

# slurm_conf WITNESS RELEASE [SECRET...]. slurmctld and slurmd cannot read it without starting.
# This subcommand has their parser, builds their table of node names, and calls no daemon.
slurm_conf() {
    file=/etc/slurm/slurm.conf
    is_there "$file" && can_ask scontrol "$file" "$1" "$2" || return 0
    shift 2
    said=$(once_installed env SLURM_CONF="$file" scontrol show aliases localhost 2>&1 >/dev/null)
    verdict $? scontrol "$file" "$@"
}

# slurmdbd_conf RELEASE [SECRET...]: slurmdbd reads its file before its command line.
slurmdbd_conf() {
    file=/etc/slurm/slurmdbd.conf
    is_there "$file" && readable "$file" root && can_ask slurmdbd "$file" slurmdbd "$1" || return 0
    shift
    said=$(once_installed env SLURM_CONF=/etc/slurm/slurm.conf slurmdbd -V 2>&1 >/dev/null)
    verdict $? slurmdbd "$file" "$@"
}

# condor_config RELEASE [SECRET...]
condor_config() {
    file=/etc/condor/condor_config
    is_there "$file" && can_ask condor_config_val "$file" condor_version "$1" || return 0
    shift
    said=$(once_installed env CONDOR_CONFIG="$file" condor_config_val -config 2>&1 >/dev/null)
    verdict $? condor_config_val "$file" "$@"
}

# munge_options PATH RELEASE: munged checks its options in order, and exits when it comes to -V.
# The second -V is for a last option that takes the first as its value.
munge_options() {
    is_there "$1" && readable "$1" root && can_ask munged "$1" munged "$2" || return 0
    options=$(content "$1" root | sed -n 's/^OPTIONS=//p' | tr -d "\"'")
    # shellcheck disable=SC2086 # a list of words
    said=$(set -f; timed munged $options -V -V 2>&1 >/dev/null)
    verdict $? munged "$1"
}

# lua_script PATH: releases of Lua differ in syntax, so only the one that Slurm links may judge.
lua_script() {
    is_there "$1" && readable "$1" root || return 0
    prefix=$(readlink -f "$(command -v scontrol || command -v slurmd || echo /usr/bin/scontrol)")
    prefix=${prefix%/*/*} copy=$(source_of "$1")
    library=$(for each in "$prefix" /usr; do # the command may be a site's wrapper
        timed ldd "$each"/lib*/slurm*/*_lua.so "$each"/lib/*/slurm*/*_lua.so 2>/dev/null
    done | sed -n 's/.*=> \(.*liblua[^ ]*\) .*/\1/p' | sed -n 1p)
    series=$(printf '%s\n' "${library##*/}" | sed -n 's/.*\(5\.[0-9]\).*/\1/p')
    for luac in "luac$series" luac ''; do
        timed "$luac" -v 2>&1 | grep -q "^Lua ${series:-none}" && break
    done
    if [ -n "$luac" ]; then
        said=$(timed "$luac" -p - <"$copy" 2>&1)
    elif [ -n "$library" ] && timed python3 -IBc 'import ctypes' 2>/dev/null; then
        said=$(timed python3 -IBc 'import ctypes, sys
lua = ctypes.CDLL(sys.argv[1])
lua.luaL_newstate.restype, lua.lua_tolstring.restype = ctypes.c_void_p, ctypes.c_char_p
state, load = ctypes.c_void_p(lua.luaL_newstate()), getattr(lua, "luaL_loadfilex", None)
if (load or lua.luaL_loadfile)(state, None, None):
    sys.exit(lua.lua_tolstring(state, -1, None).decode(errors="replace"))' "$library" <"$copy" 2>&1)
    else
        skip "$1" "needs Slurm's Lua plugins, and python3 or the luac of their Lua"
        return
    fi
    status=$? said=$(printf '%s\n' "$said" | sed 's/^.*stdin:\([0-9]\)/line \1/')
    verdict "$status" Lua "$1"
}

# unit_file PATH UNIT: systemd ignores a line that it cannot read, and refuses some units whole.
unit_file() {
    is_there "$1" && needs "$1" systemd-analyze || return 0
    # It makes folders in /tmp and /run.
    in_future_root true 2>/dev/null || { skip "$1" "needs root, and a mount namespace"; return; }
    all=$(in_future_root sh -c 'mount -n -t tmpfs hacfg /run && exec "$@"' sh \
        systemd-analyze --man=no verify -- "$2" 2>&1)
    said=$(printf '%s\n' "$all" | grep -F -e "$1:" -e "$2: " | sed 's,/tmp/\.real,,; s,/\.real,,')
    case $all in
    *"$2 has a bad unit file setting"*) verdict 1 systemd "$1" ;;
    *"Unit $2 not found"*) skip "$1" "$2 is not installed" ;;
    *"$1:"*) said="error: $said" && verdict 0 systemd "$1" ;;
    *) ok "systemd accepts $1" ;;
    esac
}
