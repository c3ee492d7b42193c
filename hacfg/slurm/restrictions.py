"""The restrictions of a partition that hold only under a flag of AccountingStorageEnforce."""

from collections.abc import Iterable

ENFORCED_BY = {
    "AllowAccounts": "associations",
    "DenyAccounts": "associations",
    "AllowQos": "qos",
    "DenyQos": "qos",
    "QOS": "limits",
}
_IMPLIED = {
    **dict.fromkeys(("1", "associations", "wckeys"), ("associations",)),
    **dict.fromkeys(("2", "limits", "safe"), ("associations", "limits")),
    "qos": ("associations", "qos"),
    "all": ("associations", "limits", "qos"),
}


def names_any(text: str) -> bool:
    """Whether the value of such an option names an account or a QOS."""
    return text.strip(", ").upper() not in ("", "ALL", "N/A")


def enforced(flags: Iterable[str]) -> set[str]:
    """Which of `associations`, `limits` and `qos` these flags turn on."""
    return {each for flag in flags for each in _IMPLIED.get(flag.lower(), ())}
