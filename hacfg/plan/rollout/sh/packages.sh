# Upgrading a scheduler's packages, from the repositories that the host has.

install_packages() {
    if command -v apt-get >/dev/null; then
        timeout 600 apt-get update && DEBIAN_FRONTEND=noninteractive timeout 3600 \
            apt-get install --yes --only-upgrade -o Dpkg::Options::=--force-confold "$1"
    elif command -v dnf >/dev/null; then
        timeout 3600 dnf upgrade --assumeyes "$1"
    else
        timeout 3600 zypper --non-interactive update "$1"
    fi
}

installed_release() {
    case $1 in
    slurm) sinfo -V || slurmd -V || slurmdbd -V ;;
    htcondor) condor_version ;;
    munge) munged --version ;;
    esac 2>/dev/null | grep -Eo '[0-9]+(\.[0-9]+)+' | head -n 1
}

has_release() { case $(installed_release "$1"). in "$2".*) ;; *) return 1 ;; esac; }

do_has_release() {
    has_release "$1" "$2" ||
        complain "$1 is $(installed_release "$1"), not $2. Install that, and run this command again"
}

# upgrade PART RELEASE: unless it is there already. No package may start a daemon meanwhile.
# shellcheck disable=SC2086
do_upgrade() {
    local held
    has_release "$1" "$2" && return
    case $1 in
    slurm) held=$(printf '%s\n' $units | grep -vx 'munge\|condor') ;;
    *) held=${1#ht} ;;
    esac
    systemctl mask --quiet --runtime $held || return
    install_packages "*${1#ht}*"
    systemctl unmask --quiet --runtime $held
    do_has_release "$1" "$2"
}

# Checks the host with its staged files, which only the new release may be able to read.
do_preflight() {
    local said
    said=$(sh "$state/staged.check" "$(cat "$state/staged.host")") ||
        complain "$(printf '%s\n' "$said" | grep -v '^\(ok\|key\|skipped\) ')"
}

# back-up PATH: before a daemon converts or drops what it finds there.
do_back_up() {
    local copy
    copy=${1%/}.before.$(date -u +%Y%m%dT%H%M%SZ)
    cp -a "$1" "$copy" && echo "$1 is saved in $copy"
}
