"""The files, devices and variables that a drill adds. The generated files stay as they are."""

from collections.abc import Iterator, Mapping

from attrs import Factory, frozen

from hacfg.drill.hosts.machine import Machine


@frozen
class Copy:
    """A generated file, without the options that the root's daemons would refuse."""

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

    def apply(self, machine: Machine) -> None:
        """Called at each boot, since /dev is a tmpfs."""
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
