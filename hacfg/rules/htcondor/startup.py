"""Settings that a daemon looks at before it does anything else."""

from attrs import frozen

from hacfg.diagnostics import Label
from hacfg.htcondor.config import Config, Origin
from hacfg.htcondor.value_syntax import is_ip_address
from hacfg.rules.registry import Findings, error, htcondor_rule
from hacfg.rules.reporting import also_label, severity_of_line

_PLACEHOLDER = "YOU_MUST_CHANGE_THIS_INVALID_CONDOR_CONFIGURATION_VALUE"
_NONE_STARTS = "no daemon will start"


@frozen
class _Needed:
    """Options without a value for which a daemon exits."""

    names: str
    daemon: str | None = None  # None for all
    before: str | None = None  # the first release that does without
    used_by: str = ""  # the options whose defaults need it, if nothing else does


_NEEDED = (
    _Needed("RELEASE_DIR LOCAL_DIR SBIN LIBEXEC LOG RUN PROCD"),
    _Needed("ENABLE_IPV4 ENABLE_IPV6 NETWORK_INTERFACE"),
    _Needed("SHARED_PORT SHARED_PORT_DAEMON_AD_FILE DAEMON_SOCKET_DIR", "SHARED_PORT"),
    _Needed("SPOOL GROUP_SORT_EXPR", "NEGOTIATOR"),
    _Needed("SPOOL TRANSFER_IO_REPORT_TIMESPANS", "SCHEDD"),
    _Needed("EXECUTE MACHINEMAXVACATETIME", "STARTD"),
    _Needed("MAXVACATETIME", "STARTD", used_by="MACHINEMAXVACATETIME"),
    _Needed("MINUTE", "STARTD", used_by="MAXVACATETIME MACHINEMAXVACATETIME"),
    _Needed("DETECTED_MEMORY", "SCHEDD", used_by="MAX_JOBS_RUNNING"),
    _Needed("NUM_CPUS", "STARTD", "24.2"),
    _Needed("START SUSPEND CONTINUE PREEMPT KILL WANT_SUSPEND WANT_VACATE", "STARTD", "24.7"),
)
# A switch, the options of which it needs one, and what happens without.
_SWITCHES = (
    ("ENABLE_PERSISTENT_CONFIG", ("PERSISTENT_CONFIG_DIR", "MASTER_CONFIG"), _NONE_STARTS),
    ("USE_GID_PROCESS_TRACKING", ("MIN_TRACKING_GID",), _NONE_STARTS),
    ("USE_GID_PROCESS_TRACKING", ("MAX_TRACKING_GID",), _NONE_STARTS),
    ("NO_DNS", ("DEFAULT_DOMAIN_NAME",), "the host has no name, on which a schedd can crash"),
)


def _emptied(config: Config) -> Findings:
    needs = {
        name: row
        for row in _NEEDED
        if not (row.before and config.version.at_least(row.before))
        for name in row.names.split()
        if name in config.last and (not row.daemon or row.daemon in config.master.daemons)
        if not any(
            (it := config.get(user, row.daemon)) and it.given for user in row.used_by.split()
        )
    }
    # The text after `-a` is appended to the name of the daemon's log.
    appending = (it for it in config.master.daemons.values() if it.argument("-a(?:ppend)?"))
    logs = ((f"{it.kind}_LOG", it) for it in appending)
    needs |= {
        log: _Needed(log, it.name) for log, it in logs if log in config.last and not it.get(log)
    }
    for name, row in needs.items():
        line = config.last[name]
        if line.source is not Origin.FILE or config.get(name, row.daemon or "MASTER"):
            continue
        if any(each.within is line for each in config.undefined):
            continue  # `undefined-macro` names the cause
        yield severity_of_line(line, config.version_is_given or not row.before)(
            f"`{line.name.text}` is empty, which erases its default",
            line.name.span,
            consequence=f"{row.daemon} exits" if row.daemon else _NONE_STARTS,
            help="give it a value, or take the line out",
        )


def _unsupported_switches(config: Config) -> Findings:
    # The persistent config is out of sight, but cannot say where it is kept.
    sees_all = config.whole or [gap.subject for gap in config.gaps] == ["the persistent config"]
    for name, needed, consequence in _SWITCHES if sees_all else ():
        switch = config.get(name, "MASTER")
        values = (config.get(each, "MASTER") for each in needed)
        if switch and switch.boolean and not any(it and it.text != "0" for it in values):
            yield error(
                f"`{name}` is true, but `{needed[0]}` is not set",
                switch.span,
                consequence=consequence,
                help=f"set `{needed[0]}`",
                option=switch.name,
            )


def _placeholders(config: Config) -> Findings:
    for line in config.usage.lines:
        if _PLACEHOLDER in line.raw.text:
            yield severity_of_line(line, True)(
                f"`{line.name.text}` still holds the placeholder of a sample config",
                line.raw.span,
                consequence=_NONE_STARTS,
                help="give it a value",
            )


@htcondor_rule
def required_option_unset(config: Config) -> Findings:
    """A daemon exits for want of an option: it is set to nothing, or a switch needs it.

    An empty assignment does not restore the default, but erases it. The placeholder of old sample
    configs, `YOU_MUST_CHANGE_THIS_…`, counts as no value.

    Bad:

        ==> pool.conf
        NETWORK_INTERFACE =
        ENABLE_PERSISTENT_CONFIG = true

    Good:

        ==> pool.conf
        ENABLE_PERSISTENT_CONFIG = true
        PERSISTENT_CONFIG_DIR = /var/lib/condor/config
    """
    yield from _emptied(config)
    yield from _placeholders(config)
    yield from _unsupported_switches(config)


@htcondor_rule
def tracking_range_invalid(config: Config) -> Findings:
    """The range of group ids that track jobs runs backwards.

    The master exits as it starts the procd.

    Bad:

        ==> pool.conf
        USE_GID_PROCESS_TRACKING = true
        MIN_TRACKING_GID = 799
        MAX_TRACKING_GID = 750

    Good:

        ==> pool.conf
        USE_GID_PROCESS_TRACKING = true
        MIN_TRACKING_GID = 750
        MAX_TRACKING_GID = 799
    """
    low, high = config.get("MIN_TRACKING_GID"), config.get("MAX_TRACKING_GID")
    if not (low and high and low.integer and high.integer and low.integer > high.integer):
        return
    if config.flag("USE_GID_PROCESS_TRACKING", "MASTER"):
        yield error(
            f"`{low.name}` is above `{high.name}`",
            low.span,
            related=(Label(high.span),),
            consequence=_NONE_STARTS,
            help="give the first group id of the range, and its last",
            option=low.name,
        )


def _contradicted_address(config: Config) -> Findings:
    address = config.known("NETWORK_INTERFACE")
    if not address or not is_ip_address(address.text):
        return
    own, other = ("6", "4") if ":" in address.text else ("4", "6")
    for version, wrong in ((own, False), (other, True)):
        switch = config.known(f"ENABLE_IPV{version}")
        if switch and switch.boolean is wrong:
            yield error(
                f"`{switch.name}` is {str(wrong).lower()}, "
                f"but `{address.name}` is an IPv{own} address",
                config.span_of(switch, address),
                related=also_label(switch.span, address, "the only address that is used"),
                consequence=_NONE_STARTS,
                help=f"set `{switch.name} = auto`, or name the interface in place of its address",
                option=switch.name,
            )
            return


@htcondor_rule
def no_ip_protocol(config: Config) -> Findings:
    """IPv4 and IPv6 are both switched off, or a switch contradicts `NETWORK_INTERFACE`.

    Every daemon exits at once. An address in `NETWORK_INTERFACE` is the only one that is used, so
    its protocol cannot be off, and the other cannot be required.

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
            consequence=_NONE_STARTS,
            help="leave one of them on",
            option=four.name,
        )
    else:
        yield from _contradicted_address(config)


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
