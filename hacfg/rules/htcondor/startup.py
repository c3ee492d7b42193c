"""Settings that every daemon looks at before it does anything else."""

from hacfg.diagnostics import Label
from hacfg.htcondor.config import Config
from hacfg.rules.registry import Findings, error, htcondor_rule


@htcondor_rule
def no_ip_protocol(config: Config) -> Findings:
    """IPv4 and IPv6 are both switched off.

    Every daemon exits at once.

    Bad:

        ==> pool.conf
        ENABLE_IPV4 = false
        ENABLE_IPV6 = false

    Good:

        ==> pool.conf
        ENABLE_IPV6 = false
    """
    four, six = config.get("ENABLE_IPV4"), config.get("ENABLE_IPV6")
    if four and six and four.given and four.boolean is False and six.boolean is False:
        yield error(
            "`ENABLE_IPV4` and `ENABLE_IPV6` are both false",
            four.span,
            related=(Label(six.span),) if six.given else (),
            consequence="no daemon will start",
            help="leave one of them on",
            option=four.name,
        )


@htcondor_rule
def port_range_invalid(config: Config) -> Findings:
    """A range of ports runs backwards, or has only one end.

    HTCondor logs it and uses any port, so a firewall that admits only the range blocks the pool.

    Bad:

        ==> pool.conf
        LOWPORT = 9700
        HIGHPORT = 9600

    Good:

        ==> pool.conf
        LOWPORT = 9600
        HIGHPORT = 9700
    """
    for side in ("", "IN_", "OUT_"):
        low, high = config.get(f"{side}LOWPORT"), config.get(f"{side}HIGHPORT")
        if not low or not low.given:
            continue
        if high and low.integer and high.integer is not None and low.integer > high.integer:
            problem, related = f"is above `{high.name}`", [Label(high.span)]
        elif not high and config.whole:
            problem, related = f"is set without `{side}HIGHPORT`", []
        else:
            continue
        yield error(
            f"`{low.name}` {problem}",
            low.span,
            related=tuple(related),
            consequence="the daemons will not keep to the range",
            help=f"set `{side}LOWPORT` to the first port and `{side}HIGHPORT` to the last",
            option=low.name,
        )
