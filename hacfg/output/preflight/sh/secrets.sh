# ---- The group secrets. What is in one goes through pipes, and never into a word or a message.

# private PATH OWNER MODE: it is there, is its owner's alone, and can be read by them.
private() {
    provided "$@" || return 1
    if ! owned_by "$2" || has_bits 077; then
        misowned fail "$@"
    elif [ "$2" = root ] || may "$2" read "$1" "$(restore "$@")"; then
        ok "$1 is $ownership"
    fi
}

provided() {
    present fail file "$1" "$2" "install it, as $2's with mode $3" || return 1
    [ "$bytes" = 0 ] || return 0
    fail "$1 is empty" "a secret" "install it again"
    return 1
}

# fingerprint PATH OWNER. With that of a short key, a reader could test guesses.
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
    [ ! -L "$1" ] || fail "$1 is a symbolic link" "a file, or munged refuses it" "use a copy"
    [ "$bytes" -ge 32 ] || fail "$1 has $bytes bytes" "32 or more" "make a new key for all hosts"
    fingerprint "$1" "$2"
}

pool_key() { private "$@" && fingerprint "$1" "$2"; }

# Slurm's own key, or that of its JWTs. It lets root own them, and a group read them.
slurm_key() {
    provided "$@" || return 0
    if has_bits 07; then
        misowned fail "$@"
    elif ! may "$2" read "$1" "$(restore "$@")"; then
        :
    elif owned_by "$2" && ! has_bits 070; then
        ok "$1 is $ownership"
    else
        misowned warn "$@"
    fi
    fingerprint "$1" "$2"
}

# That of a `secret` block, whose mode may let the group read. It may be a password, so it gets no
# fingerprint.
site_secret() {
    provided "$@" || return 0
    if ! owned_by "$2" || has_bits $((077 & ~$3)); then
        misowned fail "$@"
    elif [ "$2" = root ] || may "$2" read "$1" "$(restore "$@")"; then
        ok "$1 is $ownership"
    fi
}

# slurmdbd insists on the very mode. A password gets no fingerprint: it could be guessed from one.
database_password() {
    provided "$@" || return 0
    if [ "$mode" != "$3" ] || has_bits 077; then
        misowned fail "$@"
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
