"""Lists of ciphers."""

from hacfg.htcondor.config import Config
from hacfg.htcondor.security_policy import Need, Policy
from hacfg.rules.registry import Findings, error, htcondor_rule, warning


def _lost_datagrams(server: Policy) -> str | None:
    """What follows if this daemon cannot use UDP."""
    if server.flag("WANT_UDP_COMMAND_SOCKET", default=True) is not True:
        return None
    if server.daemon == "SCHEDD":  # it has a UDP port for its shadows, even with a shared port
        if server.config.policy("SHADOW").flag("WANT_UDP_COMMAND_SOCKET", default=True):
            where = "" if server.config.runs("SCHEDD") else "on a host with a schedd, "
            return f"{where}shadows cannot send keep-alives, and are killed after about an hour"
    elif server.flag("USE_SHARED_PORT") is False:
        return "keep-alives and other messages that go by UDP cannot be sent"
    return None


@htcondor_rule
def ciphers_break_udp(config: Config) -> Findings:
    """AES is the first cipher, and the list lacks the one that UDP falls back on.

    UDP cannot use AES. From 8.9.12 it takes BLOWFISH instead, or 3DES if FIPS is true, but only if
    that one is listed. Shadows send their keep-alives by UDP, even with a shared port, so the
    schedd kills them as hung. Jobs of under an hour hide the fault.

    Bad:

        ==> condor_config.local
        use ROLE: Submit
        SEC_DEFAULT_CRYPTO_METHODS = AES, 3DES

    Good:

        ==> condor_config.local
        use ROLE: Submit
        SEC_DEFAULT_CRYPTO_METHODS = AES, BLOWFISH
    """
    for server in config.servers if config.version.at_least("8.9.12") else ():
        ciphers, fips = server.ciphers("DAEMON"), server.flag("FIPS")
        fallback = "3DES" if fips else "BLOWFISH"
        if fips is None or (ciphers.names or ())[:1] != ("AES",) or fallback in ciphers:
            continue
        if loss := _lost_datagrams(server):
            needs = [server.demand("DAEMON", each).need for each in ("ENCRYPTION", "INTEGRITY")]
            measured = server.daemon == "SCHEDD" and config.runs("SCHEDD")
            yield (error if measured and config.whole and Need.REQUIRED in needs else warning)(
                f"{ciphers.option} lacks {fallback}, which UDP needs in place of AES",
                config.span_of(ciphers.value),
                option=ciphers.option,
                consequence=loss,
                help=f"add {fallback}, or set WANT_UDP_COMMAND_SOCKET = FALSE",
            )
            return
