"""Lints a few hosts, and keeps what the rules on HTCondor's HA and network wiring say."""

import hacfg
from hacfg.rules.registry import all_rules

_FAMILIES = """collectors daemons ha_schedd ha_pitfalls had had_lists managers parallel ports
reachability replication timers"""
_MODULES = {f"hacfg.rules.htcondor.{name}" for name in _FAMILIES.split()}
_RULES = {rule.name for rule in all_rules() if rule.check.__module__ in _MODULES}


def ours(findings):
    return sorted({f"{each.severity} {each.rule}" for each in findings if each.rule in _RULES})


def found(shop, hosts, version="24.0", *, folder="hosts", site=None):
    for host, text in hosts.items():
        shop.write(text + "\n", f"{folder}/{host}/etc/condor/condor_config.local")
    site = shop.write(site) if site else None
    return ours(hacfg.lint(shop.folder / folder, htcondor_version=version, site=site).diagnostics)
