"""The names that admins and their tools give to old and disabled copies of a file."""

import re

_BACKUP = (
    r"(?i)(?:[._-](?:bak|bkp?|backup|orig|old|saved?|disabled)(?:[._-]?[0-9][0-9._-]*)?"
    r"|\.(?:tmp|sw[op]|off|new|prev|copy|rej|rpm(?:orig|new|save)|puppet-bak|(?:dpkg|ucf)-\w+)"
    r"|(?:(?<=\.conf)|(?<=\.config)|(?<=\.local))[._-][0-9][0-9._:@T-]*"
    r"|\.20[0-9]{2}-?[0-9]{2}-?[0-9]{2}[0-9._:T-]*|~)$"
)


def backup_suffix(name: str) -> re.Match[str] | None:
    return None if name.endswith(".conf") else re.search(_BACKUP, name)
