"""The names of the findings that the compiler itself makes. Rules bring their own."""

from enum import StrEnum


class Code(StrEnum):
    # The language
    SYNTAX_ERROR = "syntax-error"
    UNREADABLE_FILE = "unreadable-file"
    FORBIDDEN_PATH = "forbidden-path"
    OVER_LIMIT = "over-limit"
    EMPTY_INCLUDE = "empty-include"
    CYCLE = "cycle"
    UNKNOWN_NAME = "unknown-name"
    UNKNOWN_FIELD = "unknown-field"
    MISSING_FIELD = "missing-field"
    DUPLICATE_NAME = "duplicate-name"
    DUPLICATE_KEY = "duplicate-key"
    WRONG_TYPE = "wrong-type"
    COUNT_MISMATCH = "count-mismatch"
    UNUSED_ALLOW = "unused-allow"

    # Native options
    UNSUPPORTED_VERSION = "unsupported-version"
    NEWER_VERSION = "newer-version"
    UNKNOWN_OPTION = "unknown-option"
    OBSOLETE_OPTION = "obsolete-option"
    DERIVED_OPTION = "derived-option"
    OVERRIDDEN_OPTION = "overridden-option"
    INVALID_VALUE = "invalid-value"
    SECRET_IN_FILE = "secret-in-file"
    UNWRITABLE_VALUE = "unwritable-value"
    FILE_CLASH = "file-clash"

    # The output tree
    STALE_OUTPUT = "stale-output"
    EDITED_OUTPUT = "edited-output"
    FOREIGN_FILE = "foreign-file"
    STRAY_FILE = "stray-file"
    UNSAFE_PATH = "unsafe-path"
    BAD_MANIFEST = "bad-manifest"


# After any other finding the compiler has nothing sound to write.
WAIVABLE = frozenset(
    {
        Code.EMPTY_INCLUDE,
        Code.NEWER_VERSION,
        Code.UNKNOWN_OPTION,
        Code.OBSOLETE_OPTION,
        Code.DERIVED_OPTION,
        Code.OVERRIDDEN_OPTION,
        Code.INVALID_VALUE,
    }
)
