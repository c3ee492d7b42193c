"""A file's statements with each `if` as one node, and the native text of such a node."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TypeAlias

from attrs import Factory, define

from hacfg.diagnostics import Span
from hacfg.diagnostics.secrecy import secrets_in
from hacfg.htcondor.read import Assignment, Branch, Directive, Statement, Unreadable
from hacfg.importer.htcondor.statements import assignment
from hacfg.importer.passwords import Passwords

_MAX_DEPTH = 64  # HTCondor's own limit


@define
class Arm:
    branch: Branch
    body: list[Node] = Factory(list)

    @property
    def head(self) -> str:
        keyword = self.branch.keyword.text.lower()
        return keyword if keyword == "else" else f"{keyword} {self.branch.condition.text}"


@define
class Conditional:
    arms: list[Arm]


Node: TypeAlias = Assignment | Directive | Unreadable | Conditional


def nested(statements: Iterable[Statement | Unreadable]) -> list[Node]:
    top: list[Node] = []
    opened: list[Conditional] = []
    too_deep = 0
    for statement in statements:
        body = opened[-1].arms[-1].body if opened else top
        keyword = statement.keyword.text.lower() if isinstance(statement, Branch) else ""
        if too_deep or (keyword == "if" and len(opened) == _MAX_DEPTH):
            too_deep += (keyword == "if") - (keyword == "endif")
        elif not isinstance(statement, Branch):
            body.append(statement)
        elif keyword == "if":
            opened.append(Conditional([Arm(statement)]))
            body.append(opened[-1])
        elif keyword == "endif":
            opened.pop()
        else:
            opened[-1].arms.append(Arm(statement))
    return top


def native_lines(nodes: Iterable[Node], passwords: Passwords) -> Iterator[str]:
    """Their native text. A password, or a line that HTCondor cannot read, becomes a comment."""
    for node in nodes:
        match node:
            case Conditional(arms):
                for arm in arms:
                    yield arm.head
                    yield from (f"  {line}" for line in native_lines(arm.body, passwords))
                yield "endif"
            case Assignment(name, value) if passwords.is_assigned(name.text, value.text):
                yield f"# {name.text} holds a password, which is not copied"
            case Assignment(name, value, junk):
                yield from assignment(name.text, value.text).replace("=", f"{junk}=", 1).split("\n")
            case Directive(keyword, qualifier, argument):
                head = f"{keyword.text.lower()} {qualifier}".strip()
                has_password = bool(secrets_in(argument.text))
                yield f"# {head} with a password" if has_password else f"{head} : {argument.text}"
            case Unreadable(line):
                yield f"# HTCondor cannot read line {line.span.position[0]} of the file"


def names_assigned(nodes: Iterable[Node]) -> Iterator[str]:
    """In any branch, in upper case."""
    for node in nodes:
        if isinstance(node, Assignment):
            yield node.name.text.upper()
        elif isinstance(node, Conditional):
            yield from (name for arm in node.arms for name in names_assigned(arm.body))


def start_of(node: Node) -> Span:
    match node:
        case Conditional(arms):
            return arms[0].branch.keyword.span
        case Assignment(name):
            return name.span
        case Directive(keyword):
            return keyword.span
    return node.line.span
