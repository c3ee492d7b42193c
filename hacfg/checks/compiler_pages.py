"""Pages for the findings that the compiler and the readers make themselves."""

from hacfg.diagnostics import Code

COMPILER_PAGES = {
    Code.SYNTAX_ERROR: """
        A site or a native file cannot be read.

        In a site, only the first one of each file is reported. In a native file it is a line on
        which the daemon would stop, or which it would take for something else.

        Bad:

            group pair { hosts = n1, n2 }

        Good:

            group pair { hosts = [n1, n2] }
        """,
    Code.UNREADABLE_FILE: """
        A file that is named is missing, cannot be opened, or is in no encoding that hacfg reads.

        In a site, paths are relative to the file that names them.
        """,
    Code.FORBIDDEN_PATH: """
        A site names a file outside its repository, or inside `.git`.

        A site from a pull request could otherwise copy the secrets of CI into its output or its
        messages. If you trust the site, allow the folder with `--allow-read DIR`.
        """,
    Code.OVER_LIMIT: """
        The input is past one of hacfg's limits on size, nesting, includes, hosts or expansion.

        They are far above real use, so look for a typo first. Checking stops at this finding.

        Bad:

            role gpu { hosts [g[1-200000], h[1-200000]] }

        Good:

            role gpu { hosts [g[1-2], h[1-2]] }
        """,
    Code.EMPTY_INCLUDE: """
        The glob of an `include` or of a `file` matches no file.

        A typo in it would otherwise drop whole racks, or every prolog, with no message.
        """,
    Code.CYCLE: """
        Something is defined by itself.

        It may be a constant, a group, an `extends`, a switch or an include.

        Bad:

            hardware big extends big { memory = 1TiB }

        Good:

            hardware big extends std { memory = 1TiB }
        """,
    Code.UNKNOWN_NAME: """
        A name is used that the site does not declare.

        Bad:

            group gpu { hosts = n[4-5] }

        Good:

            group gpu { hosts = n[3-4] }
        """,
    Code.UNKNOWN_FIELD: """
        A block has no such field or nested block.

        Bad:

            hardware big { memry = 1TiB }

        Good:

            hardware big { memory = 1TiB }
        """,
    Code.MISSING_FIELD: """
        A block lacks its label or a required field.

        Bad:

            user slurm { gid = 450 }

        Good:

            user slurm { uid = 450, gid = 450 }
        """,
    Code.DUPLICATE_NAME: """
        A name is declared twice.

        Hosts, roles, groups, hardware and constants share one namespace.

        Bad:

            role gpu { hosts n[4-5] }

        Good:

            role gpu { hosts n[5-6] }
        """,
    Code.DUPLICATE_KEY: """
        A key is given twice, so one value would be lost.

        Two `on` blocks may set one key if the hosts of one are a strict subset of the other's. In
        Slurm's own files this is a warning: the last value wins, and lists are not merged.

        Bad:

            on n[1-2] { os = el8 }
            on n[2-3] { os = el9 }

        Good:

            on n[1-3] { os = el8 }
            on n[2-3] { os = el9 }
        """,
    Code.WRONG_TYPE: """
        A field's value is not of its type.

        Bad:

            hardware big { memory = 512GB }

        Good:

            hardware big { memory = 512GiB }
        """,
    Code.COUNT_MISMATCH: """
        A list that has one item for each host has more or fewer.

        Bad:

            role gpu { hosts g[1-4] { address = 10.0.2.1 } }

        Good:

            role gpu { hosts g[1-4] { address = 10.0.2.[1-4] } }
        """,
    Code.UNUSED_ALLOW: """
        An `allow` matches no finding.

        Left in place, it would hide the problem if that came back.
        """,
    Code.UNSUPPORTED_VERSION: """
        hacfg cannot build for this release, or there is no such release.

        It builds for HTCondor from 10.0 and Slurm from 22.05. `lint` takes older ones too.
        """,
    Code.NEWER_VERSION: """
        The release is newer than hacfg's catalog.

        Options are checked against the newest release that hacfg knows.
        """,
    Code.UNKNOWN_OPTION: """
        The release has no such option: it is misspelt, removed, too new, or in the wrong file.

        HTCondor accepts any name silently. Slurm refuses to start. For an option that is
        newer than hacfg, write `allow unknown-option { options = […], reason = "…" }`.

        Bad:

            htcondor { version = "24.0", managers = head1, NEGOTIATOR_INTERVALL = 1m }

        Good:

            htcondor { version = "24.0", managers = head1, NEGOTIATOR_INTERVAL = 1m }
        """,
    Code.OBSOLETE_OPTION: """
        The release ignores this option or value, or has deprecated it.

        Bad:

            htcondor { version = "24.0", managers = head1, STARTD_EXPRS = [Arch] }

        Good:

            htcondor { version = "24.0", managers = head1, STARTD_ATTRS = [Arch] }
        """,
    Code.DERIVED_OPTION: """
        The site sets an option that hacfg derives from the topology.

        Hosts must agree on it. If you waive this, your value wins and every other rule checks it.

        Bad:

            htcondor { version = "24.0", managers = head1, SHARED_PORT_PORT = 9700 }

        Good:

            htcondor { version = "24.0", managers = head1, port = 9700 }
        """,
    Code.OVERRIDDEN_OPTION: """
        An option in an `on` block is replaced by a later one for the whole pool.

        HTCondor's options apply in the order written.

        Bad:

            htcondor { version = "24.0", managers = head1, execute = work }
            htcondor { on n1 { START = false }, START = true }

        Good:

            htcondor { version = "24.0", managers = head1, execute = work }
            htcondor { START = true, on n1 { START = false } }
        """,
    Code.INVALID_VALUE: """
        An option's value is not of its type, out of range, or not known to the release.

        That includes plugins, authentication methods and the flags inside lists. If you waive
        this in a site, the value is written as it stands.

        Bad:

            htcondor { version = "24.0", managers = head1, HA_LOCK_HOLD_TIME = "5 * 60" }

        Good:

            htcondor { version = "24.0", managers = head1, HA_LOCK_HOLD_TIME = 5m }
        """,
    Code.SECRET_IN_FILE: """
        A site would put a password, a token or a key into its output.

        The output is meant for version control. hacfg knows a secret by the option that names it,
        by its content, and by a source that is private or that git ignores. A `secret` block
        installs one from the folder of `hacfg keys`; slurmdbd's password has `password_file`.

        Bad:

            htcondor { version = "24.0", managers = head1 }
            htcondor { STARTER_JOB_ENVIRONMENT = "PGPASSWORD=correct-horse" }

        Good:

            htcondor { version = "24.0", managers = head1 }
            htcondor { STARTER_JOB_ENVIRONMENT = "PGPASSFILE=/etc/pgpass" }
            secret "/etc/pgpass" { hosts = head1 }
        """,
    Code.UNWRITABLE_VALUE: """
        The native format cannot hold this value.

        A line break or a final backslash would change what the next line means. In a file that a
        shell sources, `$(…)` would run.

        Bad:

            htcondor { version = "24.0", managers = head1, EXECUTE = 'D:\\' }

        Good:

            htcondor { version = "24.0", managers = head1, EXECUTE = 'D:\\jobs' }
        """,
    Code.FILE_CLASH: """
        A `file` block, or a role's folder, would take the place of another file.
        """,
    Code.STALE_OUTPUT: """
        `build --check` found that the tree on disk is not what the site gives.
        """,
    Code.EDITED_OUTPUT: """
        A generated file has been changed since hacfg wrote it.

        Move the change into the site. `--force` then replaces the file.
        """,
    Code.FOREIGN_FILE: """
        A file that hacfg did not write is where it needs to write one.

        It is never replaced, even with `--force`.
        """,
    Code.STRAY_FILE: """
        A role's folder holds a file that is not part of the site.

        Copied to a host, a stray `ha.conf.bak` would be read after `ha.conf`.
        """,
    Code.UNSAFE_PATH: """
        A symbolic link, a folder or a source of the site is where hacfg needs to write.
        """,
    Code.BAD_MANIFEST: """
        The tree's manifest is damaged, newer than this hacfg, or of another site.

        Without it, hacfg cannot tell its own files from yours.
        """,
}
