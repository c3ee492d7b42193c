"""Which hosts have each group's files, and what they do."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from hacfg.importer import literals
from hacfg.importer.draft import Draft, DraftHost, Duty, first_duty
from hacfg.importer.htcondor.config_groups import DOTTED, HostConfigGroup, is_host_name
from hacfg.model.hostlist import describe, natural_order
from hacfg.model.hostnames import node_name, short
from hacfg.output.listing import Manifest

_DUTY_OF_DAEMON = {"SCHEDD": Duty.SUBMIT, "STARTD": Duty.EXECUTE}


def most_frequent(values: Iterable[str]) -> str:
    return next((value for value, _ in Counter(filter(None, values)).most_common(1)), "")


def usual_value(name: str, groups: Iterable[HostConfigGroup]) -> str:
    return most_frequent([each.given(name) for each in groups])


class HostAssignment:
    """Making it gives each group its hosts, and each host its duties."""

    def __init__(
        self, groups: Sequence[HostConfigGroup], manifest: Manifest | None, draft: Draft
    ) -> None:
        self._groups, self._draft = groups, draft
        self.managers: list[DraftHost] = []  # the primary first; none if their files are not given
        self.marks: list[str] = []  # the ASSUMED comments for roles of unnamed hosts
        self._collectors = [each for each in groups if each.is_manager]
        lists = (each.manager_names for each in (*self._collectors, *groups))
        self._ranked = self._named_by_interface() or next(filter(None, lists), [])
        self._scheduler = most_frequent(each.dedicated_scheduler for each in groups)
        self._schedds = [each for each in groups if each.runs("SCHEDD")]
        self._domain = self._find_domain()
        if self._domain:
            draft.fields.setdefault("domain", literals.string(self._domain))
        for group in groups:
            group.hosts = [self._host(name) for name in group.names]
            folder = manifest.folders.get(group.image.name) if manifest else None
            if folder and folder.dynamic:
                group.hosts.append(draft.host(folder.role))
        self._place_managers()
        for group in groups:
            self._place_unnamed(group)
            self._assign_duties(group)
        self._keep_roles_apart()
        self._sort_submit_hosts()

    def _named_by_interface(self) -> list[str]:
        """The managers, if the pool calls any of them at its address on a further network."""
        hosts = (self._draft.hosts.get(name) for each in self._collectors for name in each.names)
        owners = {it: host.name for host in hosts if host for it in host.interfaces.values()}
        called = [it for each in self._collectors[:1] for it in each.endpoints("CONDOR_HOST")]
        return [owners.get(it, it) for it in called] if owners.keys() & called else []

    def _assign_duties(self, group: HostConfigGroup) -> None:
        duties = {duty for daemon, duty in _DUTY_OF_DAEMON.items() if group.runs(daemon)}
        for host in group.hosts:
            own = duties | {Duty.MANAGER} if host in self.managers else duties
            host.duties |= own or {Duty.CLIENT}
            if not own and len(group.config.daemons) > 1:
                self._draft.note(
                    f"{host.name} is among `clients`, so hacfg will not start its daemons: "
                    f"{', '.join(group.config.daemons)}"
                )

    def _sort_submit_hosts(self) -> None:
        """They have no rank, and the order of their folders means nothing."""
        hosts, unranked = self._draft.hosts, {Duty.SUBMIT, Duty.EXECUTE}
        names = (
            host.name for each in self._schedds for host in each.hosts if host.duties <= unranked
        )
        for name in natural_order(names):
            hosts[name] = hosts.pop(name)

    def _keep_roles_apart(self) -> None:
        """A role that a folder names must not gain the hosts that would get that name by duty."""
        taken = {host.role for each in self._groups for host in each.hosts}
        for host in (each for each in self._draft.hosts.values() if not each.role):
            usual = (first_duty(host.duties) or Duty.CLIENT).value
            host.role = f"other_{usual}" if usual in taken else None

    def _find_domain(self) -> str:
        given = partial(usual_value, groups=self._groups)
        if any(each.is_generated for each in self._groups):
            # With no domain, hacfg names identities after the site.
            has_domain = given("DEFAULT_DOMAIN_NAME") and given("TRUST_DOMAIN") != self._draft.name
            choices = [given("TRUST_DOMAIN"), given("DEFAULT_DOMAIN_NAME")] if has_domain else []
        else:
            names = [name for each in self._groups for name in each.names]
            names += self._ranked if self._collectors else []
            of_hosts = most_frequent(n.partition(".")[2] for n in names if is_host_name(n))
            choices = [given("DEFAULT_DOMAIN_NAME"), of_hosts, given("UID_DOMAIN")]
        known = self._draft.fields.get("domain", "").strip('"')
        return next((each for each in (known, *choices) if DOTTED.fullmatch(each)), "")

    def _host(self, name: str) -> DraftHost:
        is_inside = name not in self._draft.hosts and name.partition(".")[2] == self._domain
        return self._draft.host(node_name(name) if is_inside else name)

    def _assume_files(self, host: DraftHost, group: HostConfigGroup) -> None:
        host.comments = self._draft.assume(f"{host.name} has the files of {_folder(group)}")
        group.hosts.append(host)

    def _place_managers(self) -> None:
        own = [host for each in self._collectors for host in each.hosts if not host.is_dynamic]
        by_name = {
            short(name): host for host in own for name in filter(None, (host.name, host.address))
        }
        found = {name: by_name.get(short(name)) for name in self._ranked}
        unplaced = [name for name, host in found.items() if not host]
        unlisted = [host for host in own if host not in found.values()]
        if len(unlisted) == len(unplaced):  # the pool knows them by an alias
            for name, host in zip(unplaced, unlisted, strict=True):
                found[name], host.address = host, host.address or name
        elif self._collectors:
            nameless = [each for each in self._collectors if not each.hosts]
            for position, name in enumerate(unplaced):
                like = (nameless[position:] or nameless or self._collectors)[0]
                if like.hosts and not like.runs("HAD"):
                    continue
                found[name] = host = self._host(name)
                if not any(host in each.hosts for each in self._groups):
                    self._assume_files(host, like)
        placed = {host for each in self._collectors for host in each.hosts}
        ranked = [host for host in dict.fromkeys(found.values()) if host and host in placed]
        if not ranked and self._collectors and not own:
            self._invent(self._collectors[0], "cm", 1)
            own = self._collectors[0].hosts
        self.managers = ranked or own[:1]
        for host in self.managers:  # a role keeps its hosts in this order
            self._draft.hosts[host.name] = self._draft.hosts.pop(host.name)

    def _place_unnamed(self, group: HostConfigGroup) -> None:
        if group.has_failover_queue and not group.hosts:
            self._invent(group, "submit", 2)
        scheduler, schedds = self._scheduler, self._schedds
        if schedds == [group] and DOTTED.fullmatch(scheduler) and not group.hosts:
            self._assume_files(self._host(scheduler), group)
        if group.roles and group.hosts and not group.names:
            for host in group.hosts:
                host.role = group.roles[0]
            return
        if group.hosts and (not group.roles or group.is_manager):
            return
        usual = "worker" if group.runs("STARTD") else "submit" if group in schedds else "tools"
        for wanted in group.roles or [usual]:
            host = self._draft.host(self._draft.unique_name(wanted))
            host.role, host.is_dynamic = host.name, True
            group.hosts.append(host)
            self.marks += self._draft.assume(
                f"the role {host.name} has the files of {_folder(group)}, which do not name "
                "its hosts"
            )

    def _invent(self, group: HostConfigGroup, stem: str, count: int) -> None:
        numbered = (f"{stem}{number}" for number in range(1, len(self._draft.hosts) + count + 1))
        names = [name for name in numbered if name not in self._draft.hosts][:count]
        group.hosts += map(self._draft.host, names)
        group.has_real_names = False
        group.hosts[0].comments = self._draft.assume(
            f"{_folder(group)} names no host, so this is made up: {describe(names)}"
        )


def _folder(group: HostConfigGroup) -> str:
    """The end of its folder's path, for messages."""
    parts = Path(group.image.name).parts
    is_usual = parts and parts[-1] in ("condor", "config.d")
    return "/".join(parts[-2 if is_usual else -1 :]) or "this folder"
