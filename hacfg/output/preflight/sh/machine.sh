# ---- The groups hardware and clock

# memory LEVEL MIB
memory() {
    found=$(sed -n 's/^MemTotal: *\([0-9]*\) kB/\1/p' /proc/meminfo 2>/dev/null)
    [ -n "$found" ] || { skip memory "/proc/meminfo cannot be read"; return; }
    found=$((found / 1024))
    if [ "$found" -ge "$2" ]; then
        ok "$found MiB of memory, for $2 MiB"
    else
        "$1" "this host has $found MiB of memory" "$2 MiB or more" \
            "lower its hardware's \`memory\` to ${found}MiB or a little less"
    fi
}

# cpus LEVEL THREADS [SOCKETS]
cpus() {
    found=$(grep -c '^processor' /proc/cpuinfo 2>/dev/null) ||
        { skip CPUs "/proc/cpuinfo does not list them"; return; }
    sockets=$(grep '^physical id' /proc/cpuinfo | sort -u | grep -c .) # none on ARM
    fix="correct its \`hardware\`; slurmd -C or lscpu shows what is there"
    if [ "$found" -lt "$2" ]; then
        "$1" "this host has $found CPUs" "$2 or more" "$fix"
    elif [ "$sockets" != 0 ] && [ "$sockets" != "${3:-$sockets}" ]; then
        warn "this host has $sockets sockets" "$3" "$fix"
    else
        ok "$found CPUs, for $2"
    fi
}

# devices LEVEL PATH...
devices() {
    level=$1 lacking=
    shift
    for path; do [ -e "$path" ] || lacking="$lacking $path"; done
    if [ -z "$lacking" ]; then
        ok "the devices $*"
    else
        "$level" "this host lacks$lacking" "the devices $*" \
            "load the driver and have it make them at boot, or correct the host's \`hardware\`"
    fi
}

# gpus LEVEL COUNT: for those that are to be detected. LEVEL is for none; a GPU may be split.
gpus() {
    found=$(count_paths /proc/driver/nvidia/gpus/*)
    [ "$found" != 0 ] || found=$(count_paths /dev/nvidia[0-9]*)
    [ "$found" != 0 ] || found=$(count_paths /dev/dri/renderD*)
    level=warn
    [ "$found" != 0 ] || level=$1
    if [ "$found" -ge "$2" ]; then
        ok "$found GPUs, for $2"
    else
        "$level" "this host shows $found GPUs" "$2" "load the driver, or correct its \`hardware\`"
    fi
}

count_paths() { if [ -e "$1" ]; then echo $#; else echo 0; fi; }

# cgroups PLUGIN MOUNTPOINT
cgroups() {
    found=
    [ ! -d "$2/freezer" ] || found=cgroup/v1
    [ ! -e "$2/cgroup.controllers" ] || found=cgroup/v2
    # slurmd's own test. The kernel lists the v1 hierarchies first, even those not mounted here.
    first=$(sed 1q /proc/self/cgroup 2>/dev/null)
    if [ -z "$found" ] || ! among "$1" autodetect "$found"; then
        fail "$2 is ${found:-no cgroup tree}" "one for CgroupPlugin=$1" \
            "mount one, or set CgroupPlugin in the site's \`cgroup\` block"
    elif [ "$found" = cgroup/v2 ] && [ "${first#0}" = "$first" ] && [ -n "$first" ]; then
        fail "cgroups are hybrid: /proc/self/cgroup starts with ${first%:*}" \
            "cgroup/v2 alone, or slurmd refuses to start" \
            "boot with systemd.unified_cgroup_hierarchy=1 cgroup_no_v1=all"
    else
        ok "$2 is $found"
    fi
}

# clock LEVEL: LEVEL is for a clock that is free to drift past the 300 s of a credential.
clock() {
    now="it is $(date -u '+%F %T') UTC"
    fix="enable chronyd or systemd-timesyncd, with a server that it can reach"
    kernel=$(timed timedatectl status 2>/dev/null | sed -n 's/.* synchronized: //p')
    # Over UDP, since for its own socket chronyc would make a file.
    chrony=$(timed chronyc -n -h 127.0.0.1 tracking 2>/dev/null)
    offset=$(printf '%s\n' "$chrony" | sed -n 's/^System time *: \([0-9]*\).*/\1/p')
    if [ "${offset:-0}" -ge 300 ]; then
        "$1" "the clock is $offset s off ($now)" "less than 300 s" "chronyc makestep"
    elif [ "$kernel" = yes ] || printf '%s\n' "$chrony" | grep -q '^Leap status.*Normal'; then
        ok "the clock is synchronised ($now)"
    elif [ -z "$kernel$offset" ]; then
        skip "the clock ($now)" "neither timedatectl nor chronyc answers"
    elif [ -n "$offset" ] || cat /proc/[0-9]*/comm 2>/dev/null |
        grep -qxE 'chronyd|ntpd|systemd-timesyn|phc2sys|vmtoolsd|VBoxService'; then
        warn "the clock is not synchronised yet ($now)" "it synchronised" "$fix"
    else
        "$1" "nothing sets the clock ($now)" "it synchronised" "$fix"
    fi
}

# starts_at_boot SERVICE: on a host that boots from an image, where no rollout enables it.
starts_at_boot() {
    needs "$1" systemctl || return 0
    if timed systemctl --root=/ --quiet is-enabled "$1.service" 2>/dev/null; then
        ok "$1 is enabled in the image"
    else
        warn "$1 is not enabled" "it to start at each boot" \
            "enable it in the image, unless your provisioner starts it"
    fi
}
