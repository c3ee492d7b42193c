# ---- Reporting

passed=0 failed=0 warned=0 skipped=0

say() { printf '%-8s%-10s%s\n' "$1" "$group" "$2"; }

ok() { passed=$((passed + 1)); say ok "$1"; }

# skip WHAT WHY
skip() { skipped=$((skipped + 1)); say skipped "$1: $2"; }

# fail FOUND WANTED FIX: it will break, or is unsafe.
fail() { failed=$((failed + 1)); say_problem FAIL "$@"; }

# warn FOUND WANTED FIX: it may break. A check's LEVEL is the name of one of these two.
warn() { warned=$((warned + 1)); say_problem warning "$@"; }

say_problem() {
    say "$1" "$2; wanted $3"
    printf '%18sfix: %s\n' '' "$4"
}

# Quotes a word for a command that the reader may paste.
quoted() {
    case $1 in
    *[!A-Za-z0-9_./@+-]*) printf "'%s'" "$(printf '%s\n' "$1" | sed "s/'/'\\\\''/g")" ;;
    *) printf %s "$1" ;;
    esac
}

has() { command -v "$1" >/dev/null 2>&1; }

# needs WHAT TOOL...
needs() {
    subject=$1
    shift
    for tool; do
        has "$tool" || { skip "$subject" "$tool is not installed"; return 1; }
    done
}

# among WORD WORD...
among() {
    sought=$1
    shift
    for word; do [ "$word" != "$sought" ] || return 0; done
    return 1
}
