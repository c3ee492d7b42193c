"""Passwords in HTCondor's options, which an import must not copy."""

from hacfg.diagnostics.secrecy import scan_option


def credentials(name: str, text: str) -> list[str]:
    return [text[found.start : found.end] for found in scan_option(name, text)]
