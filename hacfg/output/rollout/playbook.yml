#
#   ansible-playbook -i inventory.yml playbook.yml --become -e hacfg_keys=DIR [--check --diff]
#
# Tags: install, preflight, activate. Variables:
#   hacfg_keys=DIR                  the folder of `hacfg keys`
#   hacfg_replace_keys=true         replace a secret that differs from the one in that folder
#   hacfg_restart=slurmctld,slurmd  restart these, changed or not. For condor, that kills jobs
#   hacfg_skip=clock,hardware       leave out these groups of preflight.sh
#   hacfg_wait=120                  the seconds that a daemon gets to answer
#   hacfg_backups=10                the backups to keep, of those that version control could restore
#   hacfg_root=DIR                  only copy, to DIR/HOST, with no owners, checks or daemons
---
- name: Look at each host
  hosts: hacfg_hosts
  gather_facts: false
  tags: [always]
  tasks:
    - name: Read the options
      ansible.builtin.set_fact:
        hacfg_prefix: "{{ hacfg_root | expanduser | realpath ~ '/' ~ inventory_hostname if hacfg_root | default('') else '' }}"
        hacfg_key_folder: "{{ hacfg_keys | expanduser | realpath if hacfg_keys | default('') else '' }}"
        hacfg_forced: "{{ hacfg_restart | default('') | string | regex_findall('[\\w.-]+') }}"
        hacfg_skipped: "{{ hacfg_skip | default('') | string | regex_findall('[\\w.-]+') }}"

    # ansible-core cannot read TOML, but the manifest gives each file one line of a fixed form.
    - name: Read the folder's checksums from the manifest
      ansible.builtin.set_fact:
        hacfg_checksums: "{{ dict(rows | map('first') | map('from_json') | zip(rows | map('last'))) }}"
      vars:
        table: '(?m)^\[folders\."?{{ hacfg_folder | regex_escape }}"?\.files\]\n((?:.+\n)+)'
        row: '(?m) = \{ path = (".*"), owner = .*, sha256 = "(\w+)" \}$'
        rows: "{{ lookup('ansible.builtin.file', playbook_dir ~ '/manifest.toml') | regex_findall(table) | join | regex_findall(row) | map('list') | list }}"

    - name: Refuse a manifest that does not match the inventory
      ansible.builtin.fail:
        msg: "manifest.toml and inventory.yml list different files for {{ hacfg_folder }}. Run `hacfg build`"
      when: hacfg_checksums | sort != hacfg_files | map(attribute='path') | sort
      any_errors_fatal: true

    - name: Refuse to restart an unknown service
      ansible.builtin.fail:
        msg: "hacfg_restart takes {{ hacfg_known_services | join(', ') }}; not {{ hacfg_forced | difference(hacfg_known_services) | join(', ') }}"
      when: hacfg_forced is not subset(hacfg_known_services)
      any_errors_fatal: true

    - name: Say which hosts are left out
      ansible.builtin.debug:
        msg: "Install by hand on Windows: {{ hacfg_left_out }}"
      when: hacfg_left_out != '' and inventory_hostname == ansible_play_hosts[0]

    # One call finds all that differs, so a host that is up to date costs little.
    - name: Compare the host with the manifest  # noqa: risky-shell-pipe
      ansible.builtin.shell:
        cmd: |
          prefix={{ hacfg_prefix | quote }} PATH=$PATH:/usr/sbin:/sbin
          # compare PATH OWNER MODE [SHA256]
          compare() {
            at=$prefix$1
            if [ ! -e "$at" ]; then printf 'absent %s\nnew %s\nstale %s\n' "$1" "$1" "$1"
            elif [ -n "$4" ] && [ "$(sha256sum <"$at")" != "$4  -" ]; then printf 'new %s\nstale %s\n' "$1" "$1"
            elif [ "$(stat -Lc %04a "$at")" != "$3" ]; then printf 'stale %s\n' "$1"
            elif [ -z "$prefix" ] && [ "$(stat -Lc %u "$at")" != "$(id -u "$2")" ]; then printf 'stale %s\n' "$1"
            fi
            [ -n "$prefix" ] || getent passwd "$2" >/dev/null || echo "unknown-owner $2"
          }
          # A mount point, or a folder inside a file system that is not a local one.
          mounted() {
            [ -z "$prefix" ] || return 0
            type=$(timeout 10 stat -fc %T "$1/.") && case $type in
              ext* | xfs | btrfs | zfs | f2fs | tmpfs | ramfs | overlay* | squashfs) mountpoint -q "$1/." ;;
            esac && return
            printf 'unmounted %s\n' "$1"
            return 1
          }
          {% set own = hacfg_own_disks | selectattr('hosts', 'contains', inventory_hostname) | map(attribute='storage') | list %}
          {% for each in hacfg_directories + hacfg_files + hacfg_secrets %}
          {% if 'storage' in each and each.storage not in own %}mounted {{ each.storage | quote }} && {% endif %}
          compare {{ each.path | quote }} {{ each.owner | quote }} {{ each.mode }} {{ hacfg_checksums[each.path] | default('') }}
          {% endfor %}
          ls "$prefix/var/lib/hacfg/due" | sed 's/^/due /'
          sed 's/^/record /' "$prefix/var/lib/hacfg/installed.json"; echo
          [ -z "$prefix" ] || exit 0
          [ "$(id -u)" = 0 ] || { echo "connect as root, or use --become" >&2; exit 1; }
          {% for user in hacfg_users %}
          getent passwd {{ user.name | quote }} >/dev/null || echo no-user {{ user.name | quote }}
          getent group {{ user.name | quote }} >/dev/null || echo no-group {{ user.name | quote }}
          getent group {{ user.gid }} >/dev/null || echo no-gid {{ user.gid }}
          {% endfor %}
          command -v systemctl >/dev/null && [ "$(systemctl is-system-running)" != offline ] || exit 0
          echo systemd yes
          for service in {{ hacfg_services | join(' ') }}; do
            ! systemctl is-active --quiet "$service" || echo "running $service"
          done
      register: hacfg_comparison
      check_mode: false
      changed_when: false

    - name: Sort what was found
      ansible.builtin.set_fact:
        hacfg_found: "{{ dict(words | zip(found)) }}"
        hacfg_due: "{{ found[words.index('due')] }}"
      vars:
        words: [absent, new, stale, unknown-owner, unmounted, due, record, no-user, no-group, no-gid, systemd, running]
        found: >-
          {% set found = [] %}{% for word in words %}{% set _ = found.append(
            hacfg_comparison.stdout_lines | select('match', word ~ ' ') | map('replace', word ~ ' ', '', 1) | unique | list
          ) %}{% endfor %}{{ found }}

- name: Install accounts, folders, secrets and files
  hosts: hacfg_hosts
  gather_facts: false
  any_errors_fatal: true
  tags: [install]
  vars:
    state: "{{ hacfg_prefix }}/var/lib/hacfg"
    before: "{{ hacfg_found.record | first | default('{}') | from_json }}"
    after:
      # Other hosts may need a file on shared storage, so that is never removed.
      files: "{{ hacfg_files | rejectattr('storage', 'defined') | list }}"
      checksums: "{{ hacfg_checksums }}"
      secrets: "{{ hacfg_secrets | map(attribute='path') | list }}"
      retired_secrets: "{{ hacfg_retired.results | selectattr('stat.exists') | map(attribute='item') | list }}"
      services: "{{ hacfg_services }}"
      fetches: "{{ hacfg_served if hacfg_configless else '' }}"
    wanted: "{{ hacfg_directories + hacfg_files + hacfg_secrets }}"
    retired: "{{ before.files | default([]) | rejectattr('path', 'in', wanted | map(attribute='path') | list) | list }}"
    differing_keys: "{{ hacfg_compared.results | select('changed') | map(attribute='item') | list }}"
    changing: "{{ (hacfg_files + hacfg_secrets) | selectattr('path', 'in', hacfg_found.new) | list + differing_keys + retired }}"
    steps: >-
      {{ changing | map(attribute='then') | flatten | unique | list
         + (['restart-slurmd'] if after.fetches not in ['', before.fetches | default('')] else []) }}
    new_users: "{{ hacfg_users | selectattr('name', 'in', hacfg_found['no-user']) | list }}"
  tasks:
    - name: Refuse to go on without a key
      ansible.builtin.fail:
        msg: >-
          {{ item.path }} needs {{ hacfg_key_folder or 'DIR' }}/{{ item.source }}.
          Run `hacfg keys SITE --dir DIR`, and pass -e hacfg_keys=DIR
      loop: "{{ hacfg_secrets }}"
      loop_control: &by_path
        label: "{{ item.path }}"
      # With no folder of keys, those that an earlier run installed will do.
      when: >-
        (((hacfg_key_folder ~ '/' ~ item.source) is not file) if hacfg_key_folder
         else item.path in hacfg_found.absent or item.path not in before.secrets | default([]))

    - name: Compare the secrets  # noqa: risky-file-permissions
      ansible.builtin.copy:
        src: "{{ hacfg_key_folder }}/{{ item.source }}"
        dest: "{{ hacfg_prefix }}{{ item.path }}"
        follow: true
      loop: "{{ hacfg_secrets }}"
      when:
        - hacfg_key_folder != ''
        - item.path not in hacfg_found.absent
        - item.storage | default('') not in hacfg_found.unmounted
      register: hacfg_compared
      check_mode: true
      diff: false
      no_log: true

    - name: Refuse to replace a key
      ansible.builtin.fail:
        msg: >-
          Another key is in {{ differing_keys | map(attribute='path') | join(' and ') }}.
          Copy the cluster's own into {{ hacfg_key_folder }}, or pass -e hacfg_replace_keys=true
      when: differing_keys | length > 0 and not hacfg_replace_keys | default(false) | bool

    - name: Refuse to write on the bare disk
      ansible.builtin.fail:
        msg: >-
          {{ hacfg_found.unmounted | join(' and ') }} must be mounted first.
          With -e hacfg_skip=storage, what belongs there is left out
      when: hacfg_found.unmounted | length > 0 and 'storage' not in hacfg_skipped
      ignore_errors: "{{ ansible_check_mode }}"

    - name: Refuse to go on without an owner
      ansible.builtin.fail:
        msg: "There is no account {{ unknown | join(' or ') }}. Install its package, or give it a `user` block"
      vars:
        unknown: "{{ hacfg_found['unknown-owner'] | reject('in', hacfg_found['no-user']) | list }}"
      when: unknown | length > 0
      ignore_errors: "{{ ansible_check_mode }}"

    - name: Look for the secrets that the site no longer has
      ansible.builtin.stat:
        path: "{{ hacfg_prefix }}{{ item }}"
        get_checksum: false
      loop: "{{ (before.secrets | default([]) + before.retired_secrets | default([])) | reject('in', wanted | map(attribute='path') | list) | list }}"
      register: hacfg_retired

    # This comes before any change, so that a run may be interrupted at any moment.
    - name: Note what will be due, and keep a copy of what will go
      ansible.builtin.shell:
        cmd: |
          set -e; umask 022
          prefix={{ hacfg_prefix | quote }} state={{ state | quote }}
          mkdir -p "$state/due"; chmod 700 "$state"
          for step in {{ steps | map('quote') | join(' ') }}; do : >"$state/due/$step"; done
          backup=$state/backup/$(date -u +%Y%m%dT%H%M%SZ).$$
          # save PATH SHA256, with the checksum that an earlier run recorded. A secret has none.
          save() {
            [ -e "$prefix$1" ] || return 0
            mkdir -p "$backup${1%/*}"; cp -pL "$prefix$1" "$backup$1"
            [ "$(sha256sum <"$backup$1")" = "$2  -" ] || irreplaceable=yes
          }
          irreplaceable=
          {% for each in changing %}
          save {{ each.path | quote }} {{ (before.checksums | default({}))[each.path] | default('') | quote }}
          {% endfor %}
          # A backup is pruned only if all its files are as hacfg installed them.
          [ ! -d "$backup" ] || [ -n "$irreplaceable" ] || : >"$backup/.prunable"
          set -- "$state"/backup/*/.prunable
          while [ -e "${1-}" ] && [ $# -gt {{ hacfg_backups | default(10) | int(10) }} ]; do rm -rf "${1%/*}"; shift; done
          # Ansible would give a folder's owner and mode to its missing parents too.
          for path in {{ hacfg_found.absent | map('quote') | join(' ') }}; do mkdir -p "$prefix${path%/*}/"; done
      when: hacfg_found.stale | length > 0 or differing_keys | length > 0 or after != before
      changed_when: true

    - name: Remember what is due
      ansible.builtin.set_fact:
        hacfg_due: "{{ hacfg_due + steps }}"
        hacfg_only_pretended: "{{ ansible_check_mode and (hacfg_found.stale + changing + new_users) | length > 0 }}"

    - name: Create the groups of absent accounts
      ansible.builtin.group:
        name: "{{ item.name }}"
        gid: "{{ item.gid }}"
      loop: "{{ new_users | unique(attribute='gid') | selectattr('name', 'in', hacfg_found['no-group']) | list }}"
      when: item.gid | string in hacfg_found['no-gid']

    - name: Create absent accounts
      ansible.builtin.user:
        name: "{{ item.name }}"
        uid: "{{ item.uid }}"
        group: "{{ item.name if item.gid | string in hacfg_found['no-gid'] and item.name not in hacfg_found['no-group'] else item.gid }}"
        system: true
        create_home: false
        shell: /usr/sbin/nologin
      loop: "{{ new_users }}"

    - name: Create the folders
      ansible.builtin.file:
        path: "{{ hacfg_prefix }}{{ item.path }}"
        state: directory
        owner: "{{ omit if hacfg_prefix else item.owner }}"
        mode: "0{{ item.mode }}"
      loop: "{{ hacfg_directories | selectattr('path', 'in', hacfg_found.stale) | list }}"
      loop_control: *by_path

    - name: Install the secrets
      ansible.builtin.copy:
        src: "{{ hacfg_key_folder }}/{{ item.source }}"
        dest: "{{ hacfg_prefix }}{{ item.path }}"
        owner: "{{ omit if hacfg_prefix else item.owner }}"
        mode: "{{ item.mode }}"
        follow: true
      loop: "{{ hacfg_secrets | selectattr('path', 'in', hacfg_found.absent) | list + differing_keys }}"
      diff: false
      no_log: true

    - name: Restore the owners and modes of secrets
      ansible.builtin.file:
        path: "{{ hacfg_prefix }}{{ item.path }}"
        owner: "{{ omit if hacfg_prefix else item.owner }}"
        mode: "{{ item.mode }}"
      loop: "{{ hacfg_secrets | selectattr('path', 'in', hacfg_found.stale) | rejectattr('path', 'in', hacfg_found.absent) | list }}"
      loop_control: *by_path

    - name: Remove the files that the site no longer has
      ansible.builtin.file:
        path: "{{ hacfg_prefix }}{{ item.path }}"
        state: absent
      loop: "{{ retired }}"
      loop_control: *by_path

    - name: Say which services the site no longer has
      ansible.builtin.debug:
        msg: "{{ item }} is left as it is. When it has no work: systemctl disable --now {{ item }}"
      loop: "{{ before.services | default([]) | reject('in', hacfg_services) | list }}"

    # It may be the only copy of a key, or a daemon that was left running may still need it.
    - name: Say which secrets the site no longer has
      ansible.builtin.debug:
        msg: "{{ item }} is a secret that the site no longer gives this host. Delete it once nothing needs it"
      loop: "{{ after.retired_secrets }}"

    - name: Record which files are the site's
      ansible.builtin.copy:
        content: "{{ after | to_json(sort_keys=true) }}"
        dest: "{{ state }}/installed.json"
        mode: "0600"
      when: after != before
      diff: false

    - name: Install the files
      ansible.builtin.copy:
        src: "{{ playbook_dir }}/{{ hacfg_folder }}/{{ item.source }}"
        dest: "{{ hacfg_prefix }}{{ item.path }}"
        owner: "{{ omit if hacfg_prefix else item.owner }}"
        mode: "{{ item.mode }}"
        follow: true
      loop: "{{ hacfg_files | selectattr('path', 'in', hacfg_found.stale) | list }}"
      loop_control: *by_path

# It also runs for `--tags activate`. A failure on any host ends the run.
- name: Run preflight
  hosts: hacfg_hosts
  gather_facts: false
  any_errors_fatal: true
  tags: [always, preflight]
  tasks:
    - name: Check a host that has its files
      when:
        - ansible_run_tags | intersect(['all', 'preflight', 'activate']) | length > 0
        - hacfg_prefix == '' and not hacfg_only_pretended | default(false)
      block:
        - name: Run preflight.sh
          ansible.builtin.command:
            argv: "{{ ['sh', '-s', '--', '--skip=' ~ hacfg_skipped | join(','), '--folder=' ~ hacfg_folder, inventory_hostname] | reject('eq', '--skip=') | list }}"
            stdin: "{{ lookup('ansible.builtin.file', playbook_dir ~ '/preflight.sh') }}"
          register: hacfg_preflight
          check_mode: false
          changed_when: false
          failed_when: false

        - name: Show what preflight.sh found
          ansible.builtin.debug:
            msg: "{{ findings + hacfg_preflight.stderr_lines }}"
          vars:
            findings: "{{ hacfg_preflight.stdout_lines | reject('match', '(ok|key|skipped) ') | list }}"
          when: hacfg_preflight.rc != 0 or findings | length > 1
          failed_when: hacfg_preflight.rc != 0

- name: Prepare the system
  hosts: hacfg_hosts
  gather_facts: false
  any_errors_fatal: true
  tags: [activate]
  tasks:
    - name: Say that no daemon can be activated
      ansible.builtin.debug:
        msg: systemd does not run here. What is due stays so until it does
      when: hacfg_found.systemd == [] and hacfg_prefix == ''

    - name: Load units, tmpfiles and sysctl settings
      ansible.builtin.shell:
        cmd: |
          set -e; PATH=$PATH:/usr/sbin:/sbin
          {% if item == 'daemon-reload' %}
          systemctl daemon-reload
          {% endif %}
          {% for path in hacfg_files | map(attribute='path') | select('match', '/etc/' ~ item ~ '.d/.*[.]conf$') %}
          {{ 'sysctl -p' if item == 'sysctl' else 'systemd-tmpfiles --create' }} {{ path | quote }}
          {% endfor %}
          rm /var/lib/hacfg/due/{{ item }}
      loop: "{{ ['daemon-reload', 'tmpfiles', 'sysctl'] | select('in', hacfg_due) | list }}"
      when: hacfg_found.systemd != []
      changed_when: true

- name: Activate munge
  hosts: hacfg_hosts
  gather_facts: false
  any_errors_fatal: true
  tags: [activate]
  vars:
    services: [munge]
    answers: "true"
  tasks:
    # The later plays repeat this for their own `services`, and the command that shows one `answers`.
    - &activate
      name: Start, restart or reload services
      vars:
        verb: >-
          {{ 'start' if item not in hacfg_found.running
             else 'restart' if item in hacfg_forced or 'restart-' ~ item in hacfg_due
             else 'reload' if 'reload-' ~ item in hacfg_due
             else '' }}
      when: hacfg_found.systemd != []
      block:
        - name: Say what would be done
          ansible.builtin.debug:
            msg: "systemctl {{ verb }} {{ item }}"
          loop: &own_services "{{ hacfg_services | select('in', services) | list }}"
          when: ansible_check_mode and verb != ''
          changed_when: true

        - name: Tell systemd, and wait until the service answers
          ansible.builtin.shell:
            cmd: |
              {% if verb == 'start' %}systemctl enable {{ item }} && {% endif %}
              systemctl {{ verb }} {{ item }} || exit
              deadline=$(($(date +%s) + {{ hacfg_wait | default(120) | int }}))
              while :; do
                systemctl is-active --quiet {{ item }} || { echo "{{ item }} has stopped" >&2; exit 1; }
                { {{ answers }}; } >/dev/null && break
                [ "$(date +%s)" -lt "$deadline" ] || { echo "{{ item }} does not answer" >&2; exit 1; }
                sleep 1
              done
              rm -f /var/lib/hacfg/due/restart-{{ item }} /var/lib/hacfg/due/reload-{{ item }}
          loop: *own_services
          when: not ansible_check_mode and verb != ''
          changed_when: true

- name: Activate slurmdbd, one host at a time
  hosts: hacfg_accounting
  gather_facts: false
  serial: 1
  any_errors_fatal: true
  tags: [activate]
  vars:
    services: [slurmdbd]
    answers: "! command -v sacctmgr || timeout 20 sacctmgr show cluster"
  tasks:
    - *activate

# The primary restarts in place, before SlurmctldTimeout is up. `scontrol takeover` would end its
# daemon, and a primary that returns while a backup is in control serves nothing for about 29 s.
- name: Activate slurmctld, one host at a time
  hosts: hacfg_controllers
  gather_facts: false
  serial: 1
  any_errors_fatal: true
  tags: [activate]
  vars:
    services: [slurmctld]
    rank: "{{ groups.hacfg_controllers.index(inventory_hostname) + 1 }}"
    answers: "scontrol ping | sed -n {{ rank }}p | grep 'is UP'"
    returns: "{{ rank | int == 1 and hacfg_found.systemd != [] and 'slurmctld' not in hacfg_found.running }}"
    backups: "{{ ansible_play_hosts_all[1:] if returns and not ansible_check_mode else [] }}"
  tasks:
    - name: Activate slurmctld with no backup in control
      block:
        - name: Stop the backups of a primary that is down  # noqa: command-instead-of-module
          ansible.builtin.command: systemctl stop slurmctld
          loop: "{{ backups }}"
          delegate_to: "{{ item }}"
          when: &serves "'slurmctld' in hostvars[item].hacfg_found.running | default([])"
          changed_when: true

        - *activate
      always:
        - name: Start those backups again  # noqa: command-instead-of-module
          ansible.builtin.command: systemctl start slurmctld
          loop: "{{ backups }}"
          delegate_to: "{{ item }}"
          when: *serves
          changed_when: true

- name: Activate slurmd, and every other service that has no play of its own
  hosts: hacfg_hosts
  gather_facts: false
  tags: [activate]
  vars:
    services: "{{ hacfg_services | reject('in', ['munge', 'slurmdbd', 'slurmctld', 'condor']) | list }}"
    answers: "true"
  tasks:
    - *activate

- name: Activate HTCondor's managers, one at a time
  hosts: hacfg_managers
  gather_facts: false
  serial: 1
  any_errors_fatal: true
  tags: [activate]
  vars:
    services: [condor]
    answers: "timeout 30 condor_status -total -pool {{ hacfg_collectors[inventory_hostname] | quote }}"
  tasks:
    - *activate

- name: Activate HTCondor on the other hosts
  hosts: hacfg_hosts:!hacfg_managers
  gather_facts: false
  tags: [activate]
  vars:
    services: [condor]
    answers: "true"
  tasks:
    - *activate
