"""A git repository with a site and its committed output, in which a test makes changes."""

import io
import json
import re
import subprocess
from contextlib import chdir, redirect_stderr, redirect_stdout

from hacfg.cli import main


class Repository:
    def __init__(self, folder, text):
        self.folder, self.site = folder, folder / "site.hac"
        self.git("init", "--quiet")
        self.site.write_text(text, encoding="utf-8")
        self.commit()

    def git(self, *arguments):
        author = ("-c", "user.name=test", "-c", "user.email=test@t.test")
        command = ["git", *author, *arguments]
        return subprocess.run(command, cwd=self.folder, check=True, capture_output=True).stdout

    def hacfg(self, *arguments):
        out, err = io.StringIO(), io.StringIO()
        with chdir(self.folder), redirect_stdout(out), redirect_stderr(err):
            status = main(list(map(str, arguments)))
        return subprocess.CompletedProcess(arguments, status, out.getvalue(), err.getvalue())

    def commit(self):
        done = self.hacfg("build", "site.hac")
        assert done.returncode == 0, done.stderr
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message=change")

    def edit(self, old, new):
        text = self.site.read_text(encoding="utf-8")
        assert old in text
        self.site.write_text(text.replace(old, new), encoding="utf-8")

    def add(self, text):
        with self.site.open("a", encoding="utf-8") as site:
            site.write(f"\n{text}\n")

    def plan(self, *flags):
        done = self.hacfg("plan", "site.hac", "--format=json", *flags)
        assert done.returncode == 0, done.stdout + done.stderr
        return Plan(json.loads(done.stdout))


def verbs_in(commands):
    """Each verb of a step on a line of its own, after its hosts. Other commands stay."""
    lines = []
    for command in commands:
        if found := re.fullmatch(r"hacfg step (on|on-any) (\S+) (.*)", command):
            hosts = found[2].strip("'") + ("?" if found[1] == "on-any" else "")
            lines += [f"{hosts} {verb}" for verb in found[3].split(" , ")]
        else:
            lines.append(command)
    return lines


class Plan:
    def __init__(self, document):
        self.changes, self.notes = document["changes"], document["notes"]
        self.commands = [line for step in document["rollout"] for line in step["commands"]]
        self.playbook, self.recovery = document["playbook"], verbs_in(document["recovery"])
        self.verbs = verbs_in(self.commands)

    @property
    def names(self):
        return sorted(" ".join(filter(None, (c["record"], c["name"]))) for c in self.changes)

    @property
    def dangers(self):
        return {change["name"]: change["danger"] for change in self.changes if change["danger"]}

    def change(self, name, **wanted):
        """The one change of that name, which must have these values."""
        (found,) = (change for change in self.changes if change["name"] == name)
        assert {key: found[key] for key in wanted} == wanted
        return found

    def runs(self, *parts):
        """Commands with these parts come in this order."""
        left = iter(self.verbs)
        missing = [part for part in parts if not any(part in command for command in left)]
        assert not missing, "\n".join([f"{missing[0]!r} is not next in:", *self.verbs])

    def never_runs(self, *parts):
        assert [line for line in self.verbs if any(part in line for part in parts)] == []
