"""For the rules about a folder that several hosts must see."""

from collections.abc import Iterator

from attrs import frozen

from hacfg.diagnostics import Diagnostic, Label, Span, in_words
from hacfg.model.hostset import HostSet
from hacfg.model.site import Site
from hacfg.rules.registry import error


@frozen
class SharedFolder:
    site: Site
    generated: bool  # then the site has a field for it, and the option is no help
    option: str
    path: str
    span: Span
    hosts: HostSet  # that need it
    hosts_span: Span

    def unshared(self, message: str, effect: str) -> Iterator[Diagnostic]:
        storage = self.site.storage_of(self.path)
        missing = self.hosts - storage.mounted_on - storage.served_by if storage else self.hosts
        if not missing or len(self.hosts.members) < 2:
            return
        names = missing.in_words
        if storage:
            problem = f"on the storage `{storage.name}`"
            related = Label(storage.at["mounted_on"], f"which is not mounted on {names}")
            fix = f"mount it on {names}, and say so in `mounted_on`"
        else:
            problem, fix = "not under any storage", self._advice()
            related = Label(self.hosts_span, f"{names} {self._all} need it")
        yield error(
            message,
            self.span,
            problem,
            related=(related,),
            consequence=effect,
            help=fix,
            hosts=tuple(missing),
            option=self.option,
        )

    def _advice(self) -> str:
        shared = [each.path for each in self.site.storage if not self.hosts - each.mounted_on]
        it = "it" if self.generated else f"`{self.option}`"
        if shared:
            return f"put {it} under {in_words(shared, 'or')}, which {self._all} mount"
        return f"put {it} on a file system that {self._all} mount, and declare that as `storage`"

    @property
    def _all(self) -> str:
        return "both" if len(self.hosts.members) == 2 else "all"

    def served_from_within(self, service: str) -> Iterator[Diagnostic]:
        storage = self.site.storage_of(self.path)
        if not storage or len(self.hosts) < 2 or len(storage.served_by) != 1:
            return
        if (server := storage.served_by.first) in self.hosts:
            yield error(
                f"{service} cannot fail over when {server} dies",
                storage.at["served_by"],
                f"{self.path} goes down with it",
                help="serve it from another host, or from a pair",
                hosts=(server,),
                option=self.option,
            )
