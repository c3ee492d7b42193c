"""What a stand-in needs beyond the generated files, which stay as they are."""

from collections.abc import Iterator, Mapping

from attrs import Factory, frozen

from hacfg.drill.hosts.machine import Machine


@frozen
class Copy:
    """A generated file, less what the root's daemons would refuse."""

    text: str
    owner: str
    mode: int
    without: tuple[str, ...]


@frozen(kw_only=True)
class Overlay:
    files: Mapping[str, str] = Factory(dict)
    copies: Mapping[str, Copy] = Factory(dict)
    links: Mapping[str, str] = Factory(dict)  # each link's target
    devices: tuple[str, ...] = ()
    environment: Mapping[str, str] = Factory(dict)  # of the daemons
    for_commands: Mapping[str, str] = Factory(dict)

    def __or__(self, other: "Overlay") -> "Overlay":
        return Overlay(
            files={**self.files, **other.files},
            copies={**self.copies, **other.copies},
            links={**self.links, **other.links},
            devices=self.devices + other.devices,
            environment={**self.environment, **other.environment},
            for_commands={**self.for_commands, **other.for_commands},
        )

    def apply(self, machine: Machine) -> None:
        """At each boot, since /dev does not last."""
        for path, text in self.files.items():
            machine.write(path, text.encode())
        for path, copy in self.copies.items():
            machine.write(path, copy.text.encode(), copy.owner, copy.mode)
        machine.export(self.for_commands)
        for link, target in self.links.items():
            machine.run("ln", "-sfT", target, link)
        for device in self.devices:  # each is a /dev/null, and never the machine's real GPU
            script = 'mkdir -p "${1%/*}"; [ -e "$1" ] || mknod -m 666 "$1" c 1 3'
            machine.run("sh", "-ec", script, "sh", device)

    def described(self) -> Iterator[str]:
        for path, text in self.files.items():
            yield f"{path}: {'; '.join(text.splitlines())}"
        for path, copy in self.copies.items():
            yield f"{path}: a copy without {', '.join(copy.without)}, which the root cannot have"
        yield from (f"{name}={value} for commands" for name, value in self.for_commands.items())
        yield from (f"{name}={value} for the daemons" for name, value in self.environment.items())
        if self.devices:
            yield f"fake devices: {', '.join(self.devices)}"
