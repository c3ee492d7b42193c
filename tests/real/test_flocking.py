"""A job flocks between two pools that hacfg built, whose admins did only what the READMEs say."""

import re
import shutil
from contextlib import contextmanager
from functools import partial
from itertools import count
from types import SimpleNamespace

import pytest

from hacfg.drill.cluster import Cluster
from hacfg.drill.errors import Failed
from hacfg.drill.hosts.namespaces import OuterNamespaces
from hacfg.drill.hosts.rootfs import release_for
from hacfg.drill.provision import USER, Provisioner
from hacfg.drill.retry import ANSWER_TIMEOUT, JOB_TIMEOUT, together, until
from hacfg.drill.selection import select_hosts
from tests.support import drill
from tests.support.command import run
from tests.support.sites import Workshop

pytestmark = pytest.mark.live

FAST = "NEGOTIATOR_INTERVAL = 5s, NEGOTIATOR_CYCLE_DELAY = 1s, SCHEDD_INTERVAL = 10s"
HOME = """
    site home {{ domain = "home.test", os = {os}, network = lan }}
    network lan {{ subnet = 10.77.0.0/24 }}
    network office {{ subnet = 10.77.1.0/24, inbound = {inbound} }}
    role cm {{ hosts hcm {{ address = 10.77.0.1 }} }}
    role ap {{ network = office, hosts ap1 {{ address = 10.77.1.2 }} }}
    htcondor {{ version = "{version}", managers = cm, submit = ap, auth = {auth}, {fast} }}
"""
AWAY = """
    site away {{ domain = "away.test", os = {os}, network = lan }}
    network lan {{ subnet = 10.78.0.0/24 }}
    network racks {{ subnet = 10.78.1.0/24, inbound = {inbound} }}
    role cm {{ hosts {managers} }}
    role wn {{ network = racks, hosts n1 {{ address = 10.78.1.11 }} }}
    htcondor {{ version = "{version}", managers = cm, execute = wn, auth = {auth}, {fast} }}
"""
OLD, NEW = {"os": "debian13", "version": "23.9"}, {"os": "debian14", "version": "25.14"}
TOKENS = "[fs, idtokens]"
# The release, `auth`, the other pool's managers, and the pool whose hosts are behind CCB.
CASES = {
    "23.9": (OLD, TOKENS, "acm[1-2]", "away"),
    "25.14": (NEW, TOKENS, "acm1", "home"),
    "23.9-host-based": (OLD, "host_based", "acm1", None),
    "25.14-host-based": (NEW, "host_based", "acm1", "away"),
}
LEVELS = ("READ", "WRITE", "DAEMON", "NEGOTIATOR", "ADMINISTRATOR", "CONFIG")
LEVELS += ("ADVERTISE_MASTER", "ADVERTISE_STARTD", "ADVERTISE_SCHEDD")
REFUSED = re.compile(r'Received "DENIED"|AUTHENTICATE:1003|No auth methods')
LOCAL = "/etc/condor/condor_config.local"
JOB = f"""\
executable = /usr/bin/id
arguments = -un
transfer_executable = false
initialdir = /var/lib/{USER}
output = who.$(Cluster)
request_memory = 32
request_disk = 1024
queue
"""


def add_what_the_readme_shows(reader, writer):
    """Returns the README."""
    assert run(writer.folder, "build", "site.hac", "-o", "out").returncode == 0
    readme = (writer.output / "README.md").read_text(encoding="utf-8")
    (block,) = re.findall(r"(?s)```hac\n(.*?)```", readme)
    reader.write(reader.site.read_text(encoding="utf-8") + block)
    return readme


def described(folder, release, auth, managers, brokered):
    home, away = Workshop(folder / "home"), Workshop(folder / "away")
    given = {**release, "auth": auth, "fast": FAST, "managers": managers}
    for name, shop, text in (("home", home, HOME), ("away", away, AWAY)):
        shop.write(text.format(**given, inbound=str(name != brokered).lower()))
    wish = f'htcondor {{ flock {{ to = "{managers}.away.test" }} }}\n'
    if brokered == "home":  # as the warning says
        wish += 'htcondor { on cm { ALLOW_READ += ["10.78.0.0/16"] } }\n'
    home.write(home.site.read_text(encoding="utf-8") + wish)
    readme = add_what_the_readme_shows(away, home)
    assert run(away.folder, "keys", "site.hac", "--dir", "keys").returncode == 0
    for file in re.findall(r"(?m)\| `(flock-to/[^`]+)` \|$", readme):
        saved = home.folder / "keys" / file
        saved.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        shutil.copy(away.folder / "keys" / saved.name, saved)
    assert run(home.folder, "keys", "site.hac", "--dir", "keys").returncode == 0
    for shop in (home, away):
        assert run(shop.folder, "check", "--strict", "site.hac").returncode == 0
    return home, away


@contextmanager
def booted(*shops):
    """On one bridge, each host with its own site's files and keys."""
    sites = [drill.built_site(shop.site) for shop in shops]
    selections = [select_hosts(built) for built in sites]
    both, owners = selections[0], {}
    for shop, built, selection in zip(shops, sites, selections, strict=True):
        provisioner = Provisioner(built, both, shop.folder / "keys")
        owners |= dict.fromkeys(selection.hosts, provisioner)
    for spec in selections[1].hosts:
        both.addresses.add(spec.address, [spec.full_name, spec.name])
        both.hosts.append(spec)

    def start(host):
        cluster.prepare(host)
        owners[host.spec].install(host, host.spec)
        host.start("condor")
        if host in managers:
            wait_until(lambda: host.attempt("condor_status", "-pool", host.spec.full_name))

    with OuterNamespaces(drill.root(release_for(both.systems))) as namespaces:
        cluster = Cluster(namespaces, sites[0], both)
        # As in a rollout. A daemon that finds no broker is without one for five minutes.
        managers = [host for host in cluster.hosts if host.spec.folder.role == "cm"]
        for hosts in (managers, [host for host in cluster.hosts if host not in managers]):
            together(partial(start, host) for host in hosts)
        yield {host.name: host for host in cluster.hosts}


@pytest.fixture(scope="module", params=CASES)
def pools(request, tmp_path_factory):
    home, away = described(tmp_path_factory.mktemp("flock"), *CASES[request.param])
    with booted(home, away) as hosts:
        pools = SimpleNamespace(**hosts, away=away, has_tokens=CASES[request.param][1] == TOKENS)
        wait_until(lambda: is_advertised(pools))
        yield pools


def wait_until(condition, limit=ANSWER_TIMEOUT):
    def check():
        if not condition():
            raise Failed("the condition does not hold")

    until(check, limit)


def is_advertised(pools):
    return "ap1.home.test" in pools.acm1.attempt("condor_status", "-schedd", "-af", "Name").output


def granted_by_the_other_collector(host):
    ping = ("condor_ping", "-verbose", "-pool", "acm1.away.test", "-type", "collector")
    answers = {level: host.attempt(*ping, level) for level in LEVELS}
    for answer in answers.values():  # any other failure would prove nothing
        assert answer or REFUSED.search(answer.output + answer.errors), answer
    return [level for level in LEVELS if answers[level]]


def test_a_job_runs_in_the_other_pool_and_not_as_one_of_its_users(pools):
    """The drill's user has an account in both pools, and the second job claims that pool's."""
    for claim in ("", '+UidDomain = "away.test"\n'):
        pools.ap1.run("condor_submit", "-", user=USER, feed=(claim + JOB).encode())
    query = ("condor_history", "-af", "ExitCode", "LastRemoteHost")
    wait_until(lambda: len(pools.ap1.run(*query).splitlines()) == 2, JOB_TIMEOUT)
    assert re.fullmatch(r"(0 \S+@n1\.away\.test\n){2}", pools.ap1.run(*query))
    assert [pools.ap1.read(f"/var/lib/{USER}/who.{n}") for n in (1, 2)] == ["nobody\n"] * 2


def test_the_schedd_may_advertise_itself_there_and_no_more(pools):
    assert granted_by_the_other_collector(pools.ap1) == ["READ", "ADVERTISE_SCHEDD"]
    master = ("-pool", "acm1.away.test", "-name", "acm1.away.test")
    assert not pools.ap1.attempt("condor_reconfig", *master)
    assert pools.acm1.attempt("condor_reconfig", *master)


def test_another_host_of_its_pool_is_refused(pools):
    assert granted_by_the_other_collector(pools.hcm) == []


def test_the_other_pool_cannot_administer_the_schedd(pools):
    command = ("condor_reconfig", "-daemon", "schedd", "-name", "ap1.home.test")
    marks = count()

    def is_administered():
        """Whether the schedd reads its files again. It takes commands in turn."""
        mark = str(next(marks))
        pools.ap1.write("/etc/condor/config.d/mark", f"MARK = {mark}\n".encode())
        pools.acm1.attempt(*command)
        return pools.ap1.attempt("condor_config_val", "-schedd", "MARK").output.strip() == mark

    assert not is_administered()
    if pools.has_tokens:  # without hacfg's line, it can
        text = re.sub(r"SCHEDD.SEC_ENABLE_REMOTE_ADMINISTRATION.*", "", pools.ap1.read(LOCAL))
        pools.ap1.write(LOCAL, text.encode())
        pools.ap1.stop("condor")
        pools.ap1.start("condor")
        wait_until(lambda: pools.ap1.attempt("condor_q"))
        wait_until(is_administered)


def test_without_its_token_the_schedd_is_refused(pools):
    if not pools.has_tokens:
        pytest.skip("hosts are trusted by their address")
    token = "/etc/condor/tokens.d/flock.away.test.pool"
    pools.ap1.run("mv", token, "/root/token")
    assert granted_by_the_other_collector(pools.ap1) == []
    pools.ap1.run("mv", "/root/token", token)


def test_a_host_that_leaves_the_list_is_refused_after_a_reconfig(pools):
    text = pools.away.site.read_text(encoding="utf-8")
    built = pools.away.build(text.replace("ap1.home.test", "ap2.home.test"))
    pools.acm1.write(LOCAL, built.text(built.folders["acm1"] + LOCAL).encode())
    pools.acm1.run("condor_reconfig")
    wait_until(lambda: granted_by_the_other_collector(pools.ap1) == [])
    # Its open connection must not outlast that either.
    denied = "PERMISSION DENIED.*UPDATE_SCHEDD_AD"
    wait_until(lambda: re.search(denied, pools.acm1.read("/var/log/condor/CollectorLog")))
