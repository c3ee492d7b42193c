"""Builds sites from text, and reads what comes out."""

import textwrap
import tomllib
from dataclasses import dataclass
from pathlib import Path

import hacfg
from hacfg.compiler import compile_site, passes
from hacfg.diagnostics.render import as_text
from hacfg.model import hostlist
from hacfg.syntax.files import decode

ROOT = Path(__file__).parents[2]
SPECS = sorted(path for path in (ROOT / "specs").rglob("*.hac") if path.name != "common.hac")
# By `tier2` for tier2/site.hac, and otherwise by the name of the file.
NAMED_SPECS = {it.parent.name if it.match("specs/*/site.hac") else it.stem: it for it in SPECS}

# Hosts with no duties. A test adds the blocks that it is about.
TOPOLOGY = """\
site t { domain = "t.test", os = debian13, network = lan }
network lan { subnet = 10.77.0.0/16 }
hardware std { cpus = 4, memory = 8GiB }
role head { hosts head[1-2] { address = 10.77.0.[1-2] } }
role login { hosts login1 { address = 10.77.0.9 } }
role work { hardware = std, hosts n[1-4] { address = 10.77.1.[1-4] } }
storage shared { path = "/shared", mounted_on = head + login + work }
"""
HTCONDOR = TOPOLOGY + 'htcondor { version = "24.0", managers = head, execute = work }\n'
QUEUE = 'htcondor { queue q { hosts = head, spool = "/shared/q", auth_dir = "/shared/a" } }\n'
SLURM = (
    TOPOLOGY
    + """\
slurm {
  version = "24.11", controllers = head, state = "/shared/state", nodes = work, clients = login
  partition all { nodes = work, Default = true }
}
"""
)
# On 22.05, a backup controller rightly gets a warning.
ONE_CONTROLLER = SLURM.replace("head[1-2] { address = 10.77.0.[1-2]", "head1 { address = 10.77.0.1")


def read_source(path):
    return decode(str(path), path.read_bytes())


def compiled_of(site):
    """Compiles a site that must have no error."""
    compiled = compile_site(site)
    assert passes(compiled.findings), _rendered(compiled.findings)
    return compiled


@dataclass
class Built:
    """A generated tree on disk."""

    root: Path

    @property
    def manifest(self):
        return tomllib.loads((self.root / "manifest.toml").read_text(encoding="utf-8"))

    @property
    def folders(self):
        """The folder of each named host."""
        return {
            host: name
            for name, folder in self.manifest.get("folders", {}).items()
            for host in hostlist.expand_all(folder["hosts"])
        }

    def text(self, path):
        return (self.root / path).read_text(encoding="utf-8")

    def lines(self, path):
        """A native file without its comments."""
        return [line for line in self.text(path).splitlines() if line and not line.startswith("#")]

    def snapshot(self):
        files = (path for path in self.root.rglob("*") if path.is_file())
        return {str(path.relative_to(self.root)): path.read_bytes() for path in files}


class Workshop:
    """A folder in which a test writes a site, and checks or builds it."""

    def __init__(self, folder):
        self.folder = folder
        self.site = folder / "site.hac"
        self.output = folder / "out"

    def write(self, text, name="site.hac"):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        return path

    def findings(self, text):
        return list(hacfg.check(self.write(text)).diagnostics)

    def finding(self, text):
        """The one finding that a site with one mistake must get."""
        findings = self.findings(text)
        assert len(findings) == 1, _rendered(findings)
        return findings[0]

    def build(self, text, *, warnings=()):
        """Builds a site that must get no finding but the `warnings` named."""
        result = hacfg.build(self.write(text), self.output)
        rules = [finding.rule for finding in result.diagnostics]
        assert (result.ok, rules) == (True, list(warnings)), _rendered(result.diagnostics)
        return Built(self.output)


def _rendered(findings):
    return "\n\n".join(map(as_text, findings)) or "no findings"
