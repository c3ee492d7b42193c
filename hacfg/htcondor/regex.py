"""The regular expressions in a config, judged by PCRE2, which is what HTCondor uses."""

from attrs import frozen

_STEP_LIMIT = b"(*LIMIT_MATCH=100000)"  # so that no pattern can stall a run


@frozen
class Regex:
    text: str
    any_case: bool = False

    @property
    def problem(self) -> str | None:
        """Why it does not compile, if it does not."""
        import pcre2  # most configs have no pattern

        try:
            pcre2.compile(self.text.encode(), jit=False)
        except pcre2.PatternError as failure:
            return str(failure).partition("; ")[2]
        return None

    @property
    def group_count(self) -> int:
        import pcre2

        return 0 if self.problem else int(pcre2.compile(self.text.encode(), jit=False).groups)

    def search(self, subject: str) -> tuple[str, ...] | None:
        """The match and its groups, or () if there is none. None if the search fails."""
        import pcre2

        pattern, flags = _STEP_LIMIT + self.text.encode(), pcre2.I if self.any_case else 0
        try:
            found = pcre2.search(pattern, subject.encode(), flags, jit=False)
        except pcre2.LibraryError:
            return None
        parts = (found[0], *found.groups(b"")) if found else ()
        return tuple(part.decode(errors="replace") for part in parts)
