#
#   ansible-playbook -i inventory.yml playbook.yml --become -e hacfg_keys=DIR [--check --diff]
#
# It looks at the hosts, has `hacfg` plan the steps from there to this tree, and runs them. If it
# cannot do so safely, it changes nothing and says what to run.
#
# Tags: install, preflight, activate, stage, drift. Variables:
#   hacfg_keys=DIR                  the folder of `hacfg keys`
#   hacfg_replace_keys=true         replace a secret that differs from the one in that folder
#   hacfg_accept=NAME,NAME          go on despite the dangers of these changes
#   hacfg_drain=3600                the seconds to wait for jobs on a host that must have none
#   hacfg_wave=25%                  how many nodes to drain or restart at a time
#   hacfg_leave_behind=HOSTS        go on without these, though they keep their old files
#   hacfg_restart=slurmctld,slurmd  restart these, changed or not
#   hacfg_skip=clock,hardware       leave out these groups of preflight.sh
#   hacfg_wait=120                  the seconds that a daemon gets to serve
#   hacfg_backups=10                the backups to keep, of those that version control could restore
#   hacfg_root=DIR                  only copy, to DIR/HOST, with no owners, checks or daemons
#   hacfg_command=PATH              the hacfg that built this tree, if it is not on PATH
---
- name: Roll out the tree
  hosts: hacfg_hosts
  gather_facts: false
  tags: [always]
  vars:
    hacfg_script: "{{ lookup('ansible.builtin.file', hacfg_scratch.path ~ '/rollout.sh') }}"
    hacfg_prefix: "{{ hacfg_root | expanduser | realpath ~ '/' ~ inventory_hostname if hacfg_root | default('') else '' }}"
    hacfg_sh: "sh -s -- {{ 'root ' ~ hacfg_prefix | quote ~ ' ,' if hacfg_prefix else '' }}"
    hacfg_option_names: "{{ query('ansible.builtin.varnames', '^hacfg_(replace_keys|accept|drain|wave|leave_behind|restart|skip|wait|backups)$') }}"
    hacfg_request:
      tree: "{{ playbook_dir }}"
      scratch: "{{ hacfg_scratch.path }}"
      keys: "{{ hacfg_keys | expanduser | realpath if hacfg_keys | default('') else '' }}"
      only_copies: "{{ hacfg_prefix != '' }}"
      options: "{{ dict(hacfg_option_names | map('replace', 'hacfg_', '') | zip(query('ansible.builtin.vars', *hacfg_option_names))) }}"
      tags: "{{ ansible_run_tags | list }}"
      skip_tags: "{{ ansible_skip_tags | list }}"
      check: "{{ ansible_check_mode }}"
      diff: "{{ ansible_diff_mode }}"
      folders: "{{ dict(ansible_play_hosts_all | zip(ansible_play_hosts_all | map('extract', hostvars, 'hacfg_folder'))) }}"
    hacfg_call: |
      request=$(cat)  # left unread, it would hide any message behind "Broken pipe"
      PATH=$PATH:{{ ansible_playbook_python | dirname | quote }}
      cd {{ '.' | realpath | quote }} || exit
      set -- {{ hacfg_command | default('hacfg') | quote }}
      command -v "$1" >/dev/null && { printf %s "$request" | "$1" playbook; exit; }
      echo "The playbook needs hacfg on this machine. Put it on PATH, or pass -e hacfg_command=PATH" >&2
      exit 2
  tasks:
    # Without this, a kept connection to a host that has died hangs for minutes.
    - name: Have ssh notice a dead host
      ansible.builtin.set_fact:
        ansible_ssh_extra_args: >-
          {{ ansible_ssh_extra_args | default(lookup('ansible.builtin.config', 'ssh_extra_args', plugin_type='connection', plugin_name='ssh')) }}
          -o ServerAliveInterval=10 -o ServerAliveCountMax=3

    - name: Make a scratch folder
      ansible.builtin.tempfile:
        state: directory
        prefix: hacfg.
      register: hacfg_scratch
      <<: &here
        delegate_to: localhost
        run_once: true
        become: false
        vars: {ansible_become: false, ansible_python_interpreter: "{{ ansible_playbook_python }}"}
        check_mode: false
        changed_when: false

    - name: Look, plan and roll out
      block:
        - name: Ask hacfg what to look for
          ansible.builtin.shell:
            cmd: "{{ hacfg_call }}"
            stdin: " {{ hacfg_request | to_json }}"  # with no space first, Ansible would parse it
          register: hacfg_looks
          <<: *here

        - name: Look at each host
          ansible.builtin.shell:
            cmd: "{{ hacfg_sh }} {{ (hacfg_looks.stdout | from_json).folders[hacfg_folder] }}"
            stdin: "{{ hacfg_script }}"
          register: hacfg_seen
          <<: &look
            check_mode: false
            changed_when: false
            ignore_errors: true
            ignore_unreachable: true
            timeout: 180
            no_log: true

        - name: Look at the servers that --limit leaves out
          ansible.builtin.shell:
            cmd: "{{ hacfg_sh }} {{ (hacfg_looks.stdout | from_json).folders[hostvars[item].hacfg_folder] }}"
            stdin: "{{ hacfg_script }}"
          loop: "{{ (hacfg_looks.stdout | from_json).servers }}"
          delegate_to: "{{ item }}"
          run_once: true
          register: hacfg_servers
          <<: *look

        - name: Have hacfg plan the steps
          ansible.builtin.shell:
            cmd: "{{ hacfg_call }}"
            stdin: >-
              {{ ' ' ~ hacfg_request | combine({
                   'seen': ansible_play_hosts_all | map('extract', hostvars, 'hacfg_seen') | list + hacfg_servers.results,
                   'hosts': ansible_play_hosts_all + (hacfg_looks.stdout | from_json).servers,
                 }) | to_json }}
          register: hacfg_plan
          failed_when: false
          no_log: true
          <<: *here

        - name: Show the plan
          ansible.builtin.debug:
            msg: "{{ hacfg_plan.stdout_lines + hacfg_plan.stderr_lines }}"
          run_once: true
          failed_when: hacfg_plan.rc != 0

        - name: Take the steps
          ansible.builtin.include_tasks: "{{ hacfg_scratch.path }}/steps.yml"
      always:
        - name: Remove the scratch folder
          ansible.builtin.file:
            path: "{{ hacfg_scratch.path }}"
            state: absent
          <<: *here
