"""A systemd unit, as each scheduler's table of services describes it."""

from attrs import frozen


@frozen(kw_only=True)
class Unit:
    name: str
    folder: str | None = None  # it may read any file here that no table gives to another
    files: tuple[str, ...] = ()  # the paths that it reads elsewhere, besides its unit's own
    secrets: tuple[str, ...] = ()  # the kinds that it reads
    reloads: bool = False  # a rollout reloads it, because a restart would kill jobs
