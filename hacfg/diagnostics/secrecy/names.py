"""What the name of an option, a variable or a flag says about its value."""

import re
from enum import IntEnum
from functools import lru_cache

from hacfg.diagnostics.secrecy.found import KEY, PASSWORD, TOKEN

# Every name that says anything has one of these, in lower case.
CLUES = ("pas", "pw", "secret", "token", "key", "auth", "jwt", "credential")


class Strength(IntEnum):
    """Which values are secrets under a name."""

    NONE = 0
    FAINT = 1  # `key`: a long run of random characters
    WEAK = 2  # `INFLUX_KEY`, `PASSWORD_OLD`: one that looks random
    BARE = 3  # `token`, `PASS`: any literal but a short word or a count
    LIKELY = 4  # `API_TOKEN`: any literal but a count
    STRONG = 5  # `DB_PASSWORD`: any literal but a switch or a path
    ALWAYS = 6  # `StoragePass`: anything but a placeholder


_PASSWORD = r"[a-z]*(?:pas+w(?:or)?d|pass_?(?:phrase|code))|authtok"
_SHORT_FOR_PASSWORD = r"(?:pass|pwd?)"
_ACCOUNTS = (
    r"db|pg|es|ssh|sql|mysql|ldap|smtp|mail|ftp|proxy|ipmi|bmc|bind|root|admin|user|storage|comp"
)
_KEY_PURPOSES = r"api|access|secret|private|auth|license|licence|encryption|signing|shared|account"
# Each is searched in a name's words, in lower case and joined by `_`. The first match decides.
_STRENGTHS = (
    (r"^(?:storage|profile_?influx_?db)_?pass$", Strength.ALWAYS),
    (
        r"(?:^|_)(?:file|path|dir|directory|name|id|url|domain|type|methods?|algorithm|version"
        r"|audience|script|command|cmd|expr|limits?|user|prompt|env|var|header|sha|nopasswd)s?$"
        r"|_(?:issuers|lifetime|timeout|prefix)$|^(?:group_quota|machine_resource)_"
        r"|(?:public|pub|issuer|sort|cache|primary|foreign|gpg|wc|hash|host|lookup)_?key$"
        r"|^old_?pwd$|(?:^|_)sec_(?:token|password)_",
        Strength.NONE,
    ),
    (
        r"(?:^|_)(?:use|has|have|is|needs?|wants?|requires?|allow|enable|disable|no|with|ask|show"
        r"|max|min|num|one|two|first|second|third|last|next|single|multi|check|test)"
        r"_(?:[a-z]+_)?(?:pass|token)$|(?:^|_)jwt$",
        Strength.WEAK,
    ),
    (r"^(?:pass|pwd?|token)$|(?:^|_)(?:credentials?|basic_?auth)$", Strength.BARE),
    (
        rf"(?:^|_)(?:{_PASSWORD}|(?:{_ACCOUNTS})_?{_SHORT_FOR_PASSWORD})$"
        r"|^[a-z]*(?:storage|jobcomp)pass$",
        Strength.STRONG,
    ),
    (
        rf"(?:secret|token|(?:^|_)(?:{_SHORT_FOR_PASSWORD}|(?:{_KEY_PURPOSES})_?key))$",
        Strength.LIKELY,
    ),
    (r"^keys?$", Strength.FAINT),
    (rf"(?:^|_)(?:{_PASSWORD}|secret|token|apikey)_|_(?:key|auth)$", Strength.WEAK),
)
_OF_A_SECRET_FILE = (
    rf"(?:^|_)(?:{_PASSWORD}|{_SHORT_FOR_PASSWORD}|secret|(?:ca|api|host)?key|keytab|ktname"
    r"|(?:id|sci)?tokens?)"
    r"(?:_?(?:file|path|(?:system_)?dir(?:ectory)?))?$"
    r"|^sec_credential_directory|^cred_store_dir$"
)
# ECRYPTFS_ADD_PASSPHRASE names a program, and AccountingStoragePass a socket.
_OF_ANOTHER_FILE = r"(?:public|pub|gpg)_?key|^(?:old_?)?pwd$|^ecryptfs|storage_?pass$"


def _words(name: str) -> str:
    return "_".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)).lower()


def _has_clue(name: str) -> bool:
    # Every pool has options about authentication, and they need not cost the rules' compilation.
    return any(map(name.lower().replace("authentication", "").__contains__, CLUES))


@lru_cache(maxsize=4096)
def strength_of(name: str) -> Strength:
    if not _has_clue(name):
        return Strength.NONE
    if name == "PWD":  # a shell's working directory, unless it is ODBC's password
        return Strength.WEAK
    words = _words(name)
    return next((level for rule, level in _STRENGTHS if re.search(rule, words)), Strength.NONE)


def kind_of(name: str) -> str:
    name = name.lower()
    return TOKEN if "token" in name or "jwt" in name else KEY if "key" in name else PASSWORD


def names_secret_file(name: str) -> bool:
    """Whether a path under this name leads to a secret, or to a folder of them."""
    if not (_has_clue(name) or name.lower().endswith(("ktname", "cred_store_dir"))):
        return False
    words = _words(name)
    return bool(re.search(_OF_A_SECRET_FILE, words)) and not re.search(_OF_ANOTHER_FILE, words)


def speaks_of_password(text: str) -> bool:
    return bool(re.search(r"(?i)passw|pass\b|\bpwd?\b|secret", text))


def sounds_secret(text: str) -> bool:
    """Loosely, for a file's name or a line that cannot be read."""
    return any(each in text.lower() for each in ("pass", "secret", "token", "cred", "key"))
