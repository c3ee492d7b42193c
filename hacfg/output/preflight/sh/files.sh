# ---- The group files

# installed PATH OWNER MODE SHA256 READER [MODE...]: READER must be able to read it. With more
# modes, its daemon insists on the owner and on one of those.
installed() {
    path=$1 its_owner=$2 its_mode=$3 sum=$4 user=$5
    shift 5
    present fail file "$path" "$its_owner" "install it from $folder" || return 0
    intact=true
    if ! readable "$path" "$its_owner"; then
        intact=false
    elif found=$(content "$path" "$its_owner" | sha256sum) && [ "${found%% *}" != "$sum" ]; then
        intact=false
        fail "$path has SHA-256 $(printf %.12s "$found")" "$(printf %.12s "$sum")" \
            "install it from $folder"
    fi
    # Others may not write, nor read what is private; and a program must stay one.
    if [ $((0$mode & ~0$its_mode & 06 | ~0$mode & 0$its_mode & 0100)) != 0 ]; then
        wrong_mode fail "$path" "$its_owner" "$its_mode"
    elif [ $# != 0 ] && ! { owned_by "$its_owner" && among "$mode" "$@"; }; then
        wrong_mode fail "$path" "$its_owner" "$its_mode"
    elif [ "$user" != root ] &&
        ! may "$user" read "$path" "$(restore "$path" "$its_owner" "$its_mode")"; then
        return
    elif ! { owned_by "$its_owner" && among "$mode" "$its_mode" "$@"; }; then
        wrong_mode warn "$path" "$its_owner" "$its_mode"
    elif $intact; then
        ok "$path"
    fi
}

# directory LEVEL PATH OWNER MODE WRITER: LEVEL is for a missing one.
directory() {
    present "$1" directory "$2" "$3" "install -d -o $3 -m $4 $(quoted "$2")" || return 0
    if has_bits 02 && ! has_bits 01000; then
        wrong_mode fail "$2" "$3" "$4"
    elif ! may "$5" write "$2" "$(restore "$2" "$3" "$4")"; then
        return
    elif owned_by "$3" && [ "$mode" = "$4" ]; then
        ok "$2"
    else
        wrong_mode warn "$2" "$3" "$4"
    fi
}

# named_file LEVEL OPTION USER ACCESS PATH...: the configuration names these, and one must be there.
named_file() {
    level=$1 option=$2 user=$3 access=$4
    shift 4
    for path; do
        if inspect "$path" "$user"; then
            case $access in run) fix='chmod a+rx' ;; *) fix="chown $user" ;; esac
            may "$user" "$access" "$path" "$fix $(quoted "$path")" "$level" &&
                ok "$path, for $option"
            return
        fi
        report_unseen "$path" && return
    done
    "$level" "$1 is missing" "it for $option" "install it, as with a \`file\` block"
}

# named_folder LEVEL OPTION PATH
named_folder() { present "$1" directory "$3" root "mkdir -p $(quoted "$3")" && ok "$3, for $2"; }

# absent LEVEL PATH WHY
absent() {
    if inspect "$2"; then
        "$1" "$2 is there" "none, since $3" "move it away, or declare it with a \`file\` block"
    else
        report_unseen "$2" || ok "there is no $2"
    fi
}

is_generated() { timed grep -q "^# $banner" -- "$1" 2>/dev/null; }

# leftover PATH: a file that hacfg writes for other hosts or sites.
leftover() {
    if inspect "$1" && is_generated "$1"; then
        warn "$1 is left from another build" "only the files of $folder" "delete it"
    fi
}

# unit SERVICE [PATH...]: no file but these changes the command that gets the generated options.
unit() {
    service=$1
    shift
    for path in "/etc/systemd/system/$service.service" \
        "/etc/systemd/system/$service.service.d"/*.conf; do
        if among "$path" "$@" || is_removed "$path"; then continue; fi
        found=$(timed grep '^ExecStart=.' -- "$(source_of "$path")" 2>/dev/null) || continue
        case $found in *OPTIONS*) continue ;; esac
        warn "$path starts $service without its options" "the packaged command" "move it away"
    done
}

# The names that an HTCondor file assigns.
assigned() {
    timed sed -n 's/^[[:space:]]*\([A-Za-z0-9_.]\{1,\}\)[[:space:]]*@\{0,1\}=.*/\1/p' \
        "$(source_of "$1")" 2>/dev/null | tr '[:lower:]' '[:upper:]'
}

# condor_files [PATH...]: HTCondor reads the generated files, and no drop-in but these.
condor_files() {
    main=/etc/condor/condor_config ha=/etc/condor/config.d/ha.conf
    present fail file "$main" root "install HTCondor's package again" || return 0
    readable "$main" root || return 0
    if timed grep -qis '^[[:space:]]*LOCAL_CONFIG_FILE.*condor_config\.local' \
        "$(source_of "$main")" /etc/condor/config.d/* ${staged:+"$staged"/etc/condor/config.d/*}
    then
        ok "$main reads condor_config.local"
    else
        warn "$main does not name condor_config.local" "it in LOCAL_CONFIG_FILE" \
            "restore the packaged file"
    fi
    for path in /etc/condor/config.d/*; do
        among "$path" "$@" && continue
        ha_names=
        if among "$ha" "$@" && [ "$(printf '%s\n' "$path" "$ha" | sort | sed 1q)" = "$ha" ]; then
            ha_names=$(assigned "$ha")
        fi
        case ${path##*/} in
        \#* | *~ | *.rpmsave | *.rpmnew | *.dpkg-old | *.dpkg-dist | *.cfsaved) continue ;;
        *.sh | *.py | *.pl | 00-htcondor-9.0.config | 00-security) continue ;;
        esac
        inspect "$path" && [ "$type" = file ] && stray_drop_in
    done
}

# Drop-ins are read in order, so `ha_names` is set only for those that come after ha.conf.
stray_drop_in() {
    fix="move it away, or declare it with a \`file\` block"
    for name in $(assigned "$path"); do
        case $newline$ha_names$newline in *"$newline$name$newline"*)
            fail "$path sets $name" "the value of ha.conf, which it overrides" "$fix"
            return ;;
        esac
    done
    if is_generated "$path"; then
        fail "$path is left from another build" "only the files of $folder" "delete it"
    elif timed grep -q '^[[:space:]]*[^#[:space:]]' -- "$path"; then
        warn "HTCondor also reads $path" "only the files of $folder" "$fix"
    fi
}

# munge_folder USE PATH: munged's own test of the folder of its key, log, seed or socket.
munge_folder() {
    if ! inspect "$2"; then
        report_unseen "$2" && return
        fix="install -d -o munge $(quoted "$2")"
        case $1:$2 in
        key:* | socket:/run/munge) ;; # munge_key reports it, or systemd makes it
        seed:*) warn "$2 is missing" "a folder for munged's $1" "$fix" ;;
        *) fail "$2 is missing" "a folder for munged's $1" "$fix" ;;
        esac
        return
    fi
    step=$(timed readlink -f -- "$2") unsafe=022
    [ "$1" != log ] || unsafe=02
    while inspect "${step:=/}"; do
        found="$step is $ownership" why="or munged refuses its $1"
        if [ "$uid" != 0 ] && ! owned_by munge; then
            fail "$found" "root's or munge's, $why" "chown it, or move the $1"
        elif has_bits "$unsafe" && ! has_bits 01000; then
            fail "$found" "only its owner to write, $why" "chmod go-w $(quoted "$step")"
        elif [ "$1" = socket ] && [ $((0$mode & 0111)) != $((0111)) ]; then
            fail "$found" "everybody to enter, $why" "chmod a+x $(quoted "$step")"
        elif [ "$step" != / ]; then
            step=${step%/*}
            continue
        elif [ "$1" = key ] ||
            { inspect "$2" && may munge write "$2" "chown munge $(quoted "$2")"; }; then
            ok "$2 is safe for munged's $1"
        fi
        return
    done
    report_unseen "$step"
}

# munge_log PATH: munged makes it, but one that was once started as root leaves it root's.
munge_log() {
    if ! inspect "$1"; then
        [ "$state" != closed ] || report_unseen "$1"
    elif [ -L "$1" ]; then
        fail "$1 is a symbolic link" "a file, or munged refuses it" "delete the link"
    elif ! owned_by munge || has_bits 022; then
        wrong_mode fail "$1" munge 0640
    fi
}
