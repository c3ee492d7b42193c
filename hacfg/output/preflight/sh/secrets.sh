# ---- The group secrets. Their content goes through pipes, never into an argument or a message.

# private PATH OWNER MODE: it is there, its owner can read it, and it is no more open than MODE.
# It prints no fingerprint, since the secret may be a password.
private() {
    provided "$@" || return 1
    if ! owned_by "$2" || has_bits $((077 & ~$3)); then
        wrong_mode fail "$@"
    elif [ "$2" = root ] || may "$2" read "$1" "$(restore "$@")"; then
        ok "$1 is $ownership"
    fi
}

# provided PATH OWNER MODE: it is there, and is not empty.
provided() {
    present fail file "$1" "$2" "install it, as $2's with mode $3" || return 1
    [ "$bytes" = 0 ] || return 0
    fail "$1 is empty" "a secret" "install it again"
    return 1
}

# fingerprint PATH OWNER. A short key gets none, since a reader could test guesses against it.
fingerprint() {
    needs "the fingerprint of $1" od sha256sum && readable "$@" || return 0
    # Distinct words of four bytes, so that padding does not count.
    if [ "$(content "$@" | od -An -v -tx4 | tr -s ' ' '\n' | sort -u | grep -c .)" -lt 8 ]; then
        skip "the fingerprint of $1" "the key is short enough to be guessed from it"
    else
        say key "$(content "$@" | sha256sum | cut -c 1-12) $1"
    fi
}

munge_key() {
    private "$@" || return 0
    ! is_link "$1" || fail "$1 is a symbolic link" "a file, or munged refuses it" "use a copy"
    [ "$bytes" -ge 32 ] || fail "$1 has $bytes bytes" "32 or more" "make a new key for all hosts"
    fingerprint "$1" "$2"
}

pool_key() { private "$@" && fingerprint "$1" "$2"; }

# Slurm's own key, or that of its JWTs. It lets root own them, and a group read them.
slurm_key() {
    provided "$@" || return 0
    if has_bits 07; then
        wrong_mode fail "$@"
    elif ! may "$2" read "$1" "$(restore "$@")"; then
        :
    elif owned_by "$2" && ! has_bits 070; then
        ok "$1 is $ownership"
    else
        wrong_mode warn "$@"
    fi
    fingerprint "$1" "$2"
}

# state_key PATH OWNER MODE: a key in StateSaveLocation, where a rollout may be about to move it.
state_key() {
    path=$1
    if [ -n "$staged" ] && ! inspect "$path" "$2"; then
        present=$(sed -n 's/^StateSaveLocation=//p' /etc/slurm/slurm.conf 2>/dev/null | tr -d '"')
        if inspect "$present/${1##*/}" "$2"; then path=$present/${1##*/}; fi
    fi
    slurm_key "$path" "$2" "$3"
}

# slurmdbd insists on the exact mode. A password gets no fingerprint: it could be guessed from one.
database_password() {
    provided "$@" || return 0
    if [ "$mode" != "$3" ] || has_bits 077; then
        wrong_mode fail "$@"
    elif may "$2" read "$1" "$(restore "$@")" && readable "$1" "$2"; then
        if content "$1" "$2" | grep -qi '^[[:space:]]*StoragePass[[:space:]]*='; then
            ok "$1 is $ownership"
        else
            fail "$1 does not set StoragePass" "a line StoragePass=..." "write it that way"
        fi
    fi
}

# token PATH OWNER MODE [IDENTITY ISSUER]: reads its claims, which are not the secret part.
token() {
    private "$1" "$2" "$3" && needs "the claims of $1" base64 date && readable "$1" "$2" || return 0
    claims=$(content "$1" "$2" | sed -n 's/^ey[A-Za-z0-9_-]*\.\(ey[A-Za-z0-9_-]*\)\..*/\1/p' |
        while read -r payload; do
            while [ $((${#payload} % 4)) != 0 ]; do payload=$payload=; done
            printf '%s\n' "$payload" | tr _- /+ | base64 -d 2>/dev/null | tr -d ' \n'
            echo
        done)
    fix="install the one that hacfg keys lists for this folder"
    [ -n "$claims" ] || { fail "$1 holds no token" "one" "$fix"; return; }
    if [ $# = 5 ]; then
        with_claim iss "$5" || { fail "$1 is issued by $(claim iss)" "$5" "$fix"; return; }
        with_claim sub "$4" || warn "$1 stands for $(claim sub)" "$4" "$fix"
    fi
    printf '%s\n' "$claims" | grep -qv '"exp":' && return
    expiry=$(printf '%s\n' "$claims" | sed 's/.*"exp":\([0-9]*\).*/\1/' | sort -n | sed -n '$p')
    [ "${expiry:-0}" -gt "$(date +%s)" ] || fail "$1 has expired" "a valid token" "$fix"
}

claim() { printf '%s\n' "$claims" | sed -n "1s/.*\"$1\":\"\([^\"]*\)\".*/\1/p"; }

# Keeps the tokens that have this claim, if any has.
with_claim() { found=$(printf '%s\n' "$claims" | grep -F "\"$1\":\"$2\"") && claims=$found; }
