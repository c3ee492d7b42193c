"""An Ansible connection to one of the drill's hosts. It can reach nothing else."""

import json
import os
import subprocess
from pathlib import Path

from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.connection import ConnectionBase

DOCUMENTATION = """
name: stand_in
short_description: Enter the namespaces of a stand-in host
description: [STAND_INS has, for each host, what to put before a command to run it there.]
extends_documentation_fragment: [connection_pipelining]
"""


class Connection(ConnectionBase):
    transport = "stand_in"
    has_pipelining = True

    def _connect(self):
        self._connected = True
        return self

    def _run(self, *command, feed=None):
        entering = json.loads(os.environ["STAND_INS"])[self._play_context.remote_addr]
        return subprocess.run([*entering, *command], input=feed or b"", capture_output=True)

    def exec_command(self, cmd, in_data=None, sudoable=True):
        done = self._run("sh", "-c", cmd, feed=in_data)
        return done.returncode, done.stdout, done.stderr

    def put_file(self, in_path, out_path):
        done = self._run("sh", "-c", 'cat >"$0"', out_path, feed=Path(in_path).read_bytes())
        if done.returncode:
            raise AnsibleConnectionFailure(done.stderr.decode())

    def fetch_file(self, in_path, out_path):
        raise AnsibleConnectionFailure("the playbook fetches nothing")

    def close(self):
        self._connected = False
