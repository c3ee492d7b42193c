"""Refuses a `file` block that would copy a secret into the tree."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from shlex import quote

from attrs import evolve

from hacfg.diagnostics import Code, Diagnostic, Label, Report, Source, error, secrecy
from hacfg.model.site import Companion
from hacfg.model.topology import pure_path
from hacfg.resolve import privacy
from hacfg.syntax.files import decode

_CONSEQUENCE = "a `file` is copied into the generated tree, which gets committed"
_LANGUAGES = ("py", "lua", "pl", "rb", "js", "c", "go", "php", "awk", "wsgi")
_INTERPRETERS = ("python", "lua", "perl", "ruby", "node")


def without_secrets(
    companions: Sequence[Companion], site: Source, report: Report
) -> Iterator[Companion]:
    ignored = privacy.ignored_by_git((each.origin for each in companions), Path(site.name))
    for each in companions:
        if finding := refusal_for_content(each) or _by_source(
            each, is_ignored=each.origin in ignored
        ):
            report.add(finding)
        else:
            yield each


def refusal(companion: Companion, reason: str, otherwise: str = "") -> Diagnostic:
    file = companion.file
    block = f'secret "{file.path}"' if file.path.startswith("/") else f"secret '{file.path}'"
    fields = "hosts = …" if file.owner == "root" else f"hosts = …, owner = {file.owner}"
    fix = f"write `{block} {{ {fields} }}` instead, and `hacfg keys` says where to keep the file"
    fix += f"; if it is no secret, {otherwise}" if otherwise else ""
    return error(Code.SECRET_IN_FILE, reason, file.at.head, consequence=_CONSEQUENCE, help=fix)


def refusal_for_content(companion: Companion) -> Diagnostic | None:
    file, content, name = companion.file, companion.content, companion.origin.name
    if secrecy.is_secret_path(file.path) and not secrecy.is_public(content):
        return refusal(companion, f"{file.path} is where a secret is kept")
    names, is_closed = [name, pure_path(file.path).name], not file.mode & 0o104
    if kind := secrecy.secret_file_kind(names, content, is_closed=is_closed):
        return refusal(companion, f"{name} is {kind}")
    source = decode(str(companion.origin), content)
    is_program = _is_program(names, source)
    found = secrecy.secrets_in(source.text, is_program=is_program)
    if not found and b"\0" in content:  # such as an archive, whose ASCII still counts
        found = secrecy.secrets_in(content.decode("latin-1"), is_program=is_program)
    if not found:
        return None
    finding = refusal(companion, f"{name} holds {found[0].kind}")
    if b"\0" in content:
        return finding
    place = source.span(found[0].start, found[0].end).starred()
    return evolve(finding, related=(Label(place, "here"),))


def _is_program(names: list[str], source: Source) -> bool:
    """In a shell script, as in a config file, a bare word is a value."""
    first = source.text[:200].partition("\n")[0]
    is_run = first.startswith("#!") and any(each in first for each in _INTERPRETERS)
    return is_run or any(name.rpartition(".")[2] in _LANGUAGES for name in names)


def _by_source(companion: Companion, *, is_ignored: bool) -> Diagnostic | None:
    file, origin = companion.file, companion.origin
    if is_ignored:
        fix = f"commit it: `git add -f {quote(str(origin))}`"
        return refusal(companion, f"git ignores {origin}, so it is taken for a secret", fix)
    # `chmod 700` is a common way to make a script run.
    is_open_script = companion.content.startswith(b"#!") and file.mode & 0o004
    if not is_open_script and privacy.is_private(
        origin, Path(file.at["source"].statement.source.name)
    ):
        fix = "make it and its folder as readable as the site's own file"
        return refusal(companion, f"{origin} is private, so it is taken for a secret", fix)
    return None
