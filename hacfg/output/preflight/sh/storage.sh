# ---- The group storage

# served PATH: this host is the file server, so its own disk will do.
served() {
    present fail directory "$1" root "create and export it" && ok "$1 is here, to be served"
}

# mounted PATH
mounted() {
    if ! present fail directory "$1" root "mount it"; then
        [ "$state" != hung ] || hung=$hung$1$newline
        return
    fi
    [ -r /proc/self/mounts ] || { skip "$1" "/proc/self/mounts cannot be read"; return; }
    # `inspect` has woken the automounter. The kernel lists paths with these two escapes.
    real=$(timed readlink -f -- "$1" | sed 's/\\/\\134/g; s/ /\\040/g')
    point='' filesystem='' options=''
    while read -r _ at its_type its_options _; do
        case $real/ in "${at%/}"/*) ;; *) continue ;; esac
        [ ${#at} -lt ${#point} ] || point=$at filesystem=$its_type options=$its_options
    done </proc/self/mounts
    fix="mount it, or list this host in \`served_by\` if it is the server"
    backing=$filesystem where=inside shared='a shared file system'
    among "$filesystem" '' ext2 ext3 ext4 xfs btrfs zfs f2fs tmpfs ramfs rootfs overlay squashfs &&
        backing='local'
    if [ "$point" = "$real" ] && [ "$point" != / ]; then where=own; fi
    # In a virtual machine or a container, even a mount of a local type may be shared.
    case $backing:$where:$point:,$options, in
    autofs:own:*,indirect,*) ok "$1 is the automounter's, which mounts its folders on demand" ;;
    autofs:*) fail "the automounter did not mount $1" "$shared" "check its map" ;;
    local:own:*) warn "$1 is a mount of the local type $filesystem" "$shared" "$fix" ;;
    local:*) fail "$1 is a plain folder on the disk of ${point:-/}" "$shared" "$fix" ;;
    *:/:*) warn "$1 is a plain folder of the $filesystem root" "$shared" "$fix" ;;
    *,ro,*) warn "$1 is mounted read-only" "it writable" "mount -o remount,rw $(quoted "$1")" ;;
    *) ok "$1 is mounted, of type $filesystem" ;;
    esac
}
