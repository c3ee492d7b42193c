# Rotating keys. A secret goes through files and pipes, never into a program's arguments.

# The copy of a secret that the host is to have. One that it has already is not staged.
wanted_copy() { if [ -e "$state/staged$1" ]; then echo "$state/staged$1"; else echo "$1"; fi; }

has_wanted() { cmp -s "$(wanted_copy "$1")" "$1"; }

fingerprint() { checksum "$1" | cut -c 1-12; }

# write_secret PATH MODEL: from standard input, with the model's owner and mode.
write_secret() {
    local new="$state/staged.secret"
    cp -p "$2" "$new" && cat >"$new" && put "$new" "$1" && rm "$new"
}

do_take_secret() { has_wanted "$1" || { save "$1" '' && put "$state/staged$1" "$1"; }; }

# The secrets that exist only during a rotation, and that no manifest lists.
is_interim_secret() { case ${1##*/} in slurm.jwks | "00-$bridge") ;; *) return 1 ;; esac; }

# Until `rotated`, the next rollout finishes the rotation, even if no key differs any more.
do_rotating() { mkdir -p "$state/due" && : >"$state/due/rotate-$1"; }

do_rotated() { rm -f "$state/due/rotate-$1"; }

# ---- Daemons that hold one key. A step whose tasks end while two of its hosts differ for some
# seconds never ends, so all hosts switch at one moment, however slowly they are reached. The
# controller announces it in the name of an empty partition, which every host can ask for.

announcement=hacfg-key-switch-

announced_moment() {
    timeout 10 scontrol --all --oneliner show partition 2>/dev/null |
        sed -n "s/^PartitionName=$announcement\([0-9]*\) .*/\1/p" | sort -n | tail -n 1
}

sleep_until() {
    sleep "$(date +%s.%N | awk -v end="$1" '{ printf "%.3f", (end > $1 ? end - $1 : 0) }')"
}

# switch_at MOMENT PATH UNIT...: no `undo` takes one host back while the others go on.
switch_at() (
    moment=$1 path=$2
    shift 2
    journal() { :; }
    has_wanted "$path" && return
    mkdir -p "$state/due" || return
    for unit; do : >"$state/due/restart-$unit"; done
    do_take_secret "$path" && sleep_until "$moment" || return
    for unit; do
        case $unit in slurmd | sackd) action=reload ;; *) action=restart ;; esac
        ! is_running "$unit" || timeout "$deadline" systemctl "$action" "$unit" || return
        rm "$state/due/restart-$unit"
    done
)

do_can_watch() {
    command -v scontrol >/dev/null ||
        complain 'a node needs scontrol to switch its key together with the others. Install it'
}

# watch-controller INTERVAL PATH UNIT...: in the background, for at most an hour.
do_watch_controller() {
    local interval="$1" end moment
    shift
    end=$(($(date +%s) + 3600))
    echo $$ >"$state/staged.watcher" || return
    while [ "$(cat "$state/staged.watcher")" = $$ ] && [ "$(date +%s)" -lt $end ]; do
        moment=$(announced_moment)
        if [ "${moment:-0}" -gt "$(date +%s)" ]; then
            switch_at "$moment" "$@"
            break
        fi
        sleep "$interval"
    done </dev/null >/dev/null 2>&1 &
}

set_partitions() {
    local name
    for name in $2; do within "$deadline" ask scontrol update PartitionName="$name" State="$1" || return; done
}

# Opens the partitions that `lead-switch` has shut, even in a run that was cut short.
unpause() {
    local listed
    [ -e "$state/paused" ] || return 0
    listed=$(ask sinfo --all --noheader --format='%R %a') &&
        set_partitions UP "$(echo "$listed" | sed -n 's/ down$//p' | grep -xFf "$state/paused")" &&
        rm "$state/paused"
}

# lead-switch NOTICE PATH UNIT...: no job starts around the moment, but jobs are still accepted.
do_lead_switch() {
    local moment open status
    moment=$(($(date +%s) + $1))
    shift
    open=$(ask sinfo --all --noheader --format='%R %a' | sed -n 's/ up$//p')
    ask scontrol create PartitionName="$announcement$moment" Hidden=YES State=INACTIVE || return
    sleep_until $((moment - 3))
    ask scontrol delete PartitionName="$announcement$moment"
    journal paused "$open" && set_partitions DOWN "$open"
    switch_at "$moment" "$@"
    status=$?
    sleep_until $((moment + 2))
    within "$deadline" unpause && return $status
}

# catch-up PATH UNIT...: switches a host that has missed the moment.
do_catch_up() {
    local path="$1" unit
    shift
    rm -f "$state/staged.watcher"
    switch_at 0 "$path" "$@"
    for unit; do
        if [ -e "$state/due/restart-$unit" ]; then do_restart "$unit"; else do_check "$unit"; fi ||
            return
    done
}

# ---- slurm.jwks: while it exists, a daemon accepts each key in it, and signs with the first.

ring_of() { echo "${1%/*}/slurm.jwks"; }

# Slurm refuses a key of under 16 bytes here. NULs at its end do not change an HMAC.
ring_entry() {
    printf '{"alg":"HS256","kty":"oct","kid":"hacfg-%s","k":"' "$(fingerprint "$1")"
    { cat "$1" && { [ "$(wc -c <"$1")" -ge 16 ] || head -c 16 /dev/zero; }; } |
        base64 -w0 | tr +/ -_ | tr -d =
    echo '"}'
}

ring_entries() {
    [ -e "$(ring_of "$1")" ] || { ring_entry "$1"; return; }
    sed -n 's/^,\{0,1\}\({"alg".*\)/\1/p' "$(ring_of "$1")"
}

# A configless daemon looks beside its cached slurm.conf for the file that it did not start with.
cache=/run/slurm/conf

write_ring() {
    [ ! -d $cache ] || ln -s "$1" "$(ring_of "$1")" $cache/ 2>/dev/null
    { echo '{"keys":[' && awk '!seen[$0]++' | sed '1!s/^/,/' && echo ']}'; } |
        write_secret "$(ring_of "$1")" "$(wanted_copy "$1")"
}

do_no_foreign_ring() {
    [ ! -e "$(ring_of "$1")" ] || grep -q '^{"alg":.*"kid":"hacfg-' "$(ring_of "$1")" ||
        complain "Slurm reads $(ring_of "$1") and not $1, so rotate the keys in that file"
}

do_accept_key() {
    save "$(ring_of "$1")" '' &&
        { ring_entries "$1" && ring_entry "$(wanted_copy "$1")"; } | write_ring "$1"
}

do_sign_with_key() {
    save "$(ring_of "$1")" '' &&
        { ring_entry "$(wanted_copy "$1")" && ring_entries "$1"; } | write_ring "$1"
}

do_drop_other_keys() { do_take_secret "$1" && do_set_aside "$(ring_of "$1")"; }

step_managers() {
    local jobs
    jobs=$(ask scontrol --all --oneliner show job) || return
    printf '%s\n' "$jobs" | grep ' JobState=\(RUNNING\|SUSPENDED\) .* StepMgrEnabled=Yes' |
        sed 's/^JobId=\([0-9]*\) .*/\1/'
}

have_ended() {
    local now
    now=$(step_managers) && ! printf '%s\n' "$now" | grep -qxF "$1"
}

# outlast-step-managers SECONDS: such a job keeps the keys that it started with.
do_outlast_step_managers() {
    local jobs
    jobs=$(step_managers) || complain 'scontrol cannot list the jobs' || return
    [ -z "$jobs" ] || within "$1" have_ended "$jobs" ||
        complain "jobs that manage their own steps still hold the earlier keys after $1 s:" \
            "$(echo "$jobs" | head -n 10 | paste -sd' ' -). Run it again with -e hacfg_drain=SECONDS"
}

# ---- HTCondor reads keys and tokens anew for each session. A client offers the first token whose
# key the server has by name, so a second name for the new key bridges the two keys named POOL.

bridge='hacfg-bridge'

key_folder() { ask condor_config_val SEC_PASSWORD_DIRECTORY; }

# A daemon lists its keys anew only for a request of another level than the last, and not on a
# reconfig. One that takes no tokens lists none.
offer_key() {
    local address level names
    ask_master || return
    for address in $(attribute '\(COLLECTOR\|SCHEDD\|CREDD\)_Addr'); do
        for level in WRITE READ; do
            names=$(ask condor_ping -address "$address" -af IssuerKeys $level 2>/dev/null)
        done
        case $names in *"$1"*) ;; *POOL*) return 1 ;; esac
    done
}

do_add_bridge_key() {
    local key folder name
    key=$(wanted_copy "$1") && folder=$(key_folder) && name=$bridge-$(fingerprint "$key") &&
        put "$key" "$folder/$name" || return
    ! is_running condor || within "$deadline" offer_key "$name" ||
        complain "HTCondor does not find the new key in $folder"
}

do_remove_bridge_keys() {
    local folder
    folder=$(key_folder) && rm -f "$folder/$bridge"-*
}

# The twins that `hacfg keys --rotate` has made, which a token's header tells.
bridge_tokens() {
    grep "^$(printf '{"alg":"HS256","kid":"%s-' "$bridge" | base64 -w0 | cut -c 1-44)" "$1"
}

token_works() {
    _CONDOR_SEC_CLIENT_AUTHENTICATION_METHODS=IDTOKENS \
        ask condor_ping -type collector -quiet ADVERTISE_MASTER >/dev/null 2>&1
}

# unless_locked_out COMMAND...: fails if the collector took this host's token until then.
unless_locked_out() {
    token_works || { "$@"; return; }
    "$@" && { within 30 token_works || complain "the collector refuses this host's new token"; }
}

add_bridge_tokens() {
    save "$2" '' && { bridge_tokens "$1" && { [ ! -e "$2" ] || cat "$2"; }; } | awk '!seen[$0]++' |
        write_secret "$2" "$1"
}

# A token that has no twin is refused from when the key changes until it is replaced itself.
do_add_bridge_token() {
    local token
    token=$(wanted_copy "$1")
    ! bridge_tokens "$token" >/dev/null ||
        unless_locked_out add_bridge_tokens "$token" "${1%/*}/00-$bridge"
}

do_remove_bridge_token() { unless_locked_out do_set_aside "${1%/*}/00-$bridge"; }
