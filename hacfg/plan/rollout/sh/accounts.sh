# QOS and accounts. `apply_accounts` is the function of the tree's accounts.sh.

# apply-accounts [-e] [-s NAMES]: from the staged file, if the host is yet to install that.
do_apply_accounts() {
    local file=/etc/slurm/hacfg-accounts.conf
    [ ! -e "$state/staged$file" ] || file=$state/staged$file
    [ -n "$root" ] || apply_accounts "$@" "$file"
}
