"""Sites whose hosts have a second network."""

HOSTS = """\
site t { domain = "t.test", os = debian13, network = mgmt, failover = 1m }
network mgmt { subnet = 10.10.0.0/16 }
network ib { subnet = 10.20.0.0/16 }
hardware std { cpus = 1, memory = 1GiB }
role head { hosts head1 { address = 10.10.0.1, interface ib { address = 10.20.0.1 } } }
role login { hosts login1 { address = 10.10.0.9, interface ib { address = 10.20.0.9 } } }
role work {
  hardware = std
  hosts n[1-2] { address = 10.10.1.[1-2], interface ib { address = 10.20.1.[1-2] } }
}
"""
SLURM = """\
slurm {
  version = "24.11", network = ib, controllers = head, nodes = work, clients = login
  partition all { nodes = work, Default = true }
}
"""
ACCOUNTING = 'slurm { accounting { hosts = head, password_file = "/etc/slurm/db.conf" } }\n'
POOL = """\
htcondor {
  version = "23.9", network = ib, managers = head, submit = login, execute = work
  NEGOTIATOR_CYCLE_DELAY = 1, NEGOTIATOR_MIN_INTERVAL = 1, NEGOTIATOR_INTERVAL = 5
}
"""
BOTH = SLURM + POOL + 'allow cores-claimed-twice { reason = "the jobs are tiny" }\n'


def edited(text, *pairs):
    for old, new in pairs:
        assert old in text, old
        text = text.replace(old, new)
    return text


ON_OWN_NETWORKS = ("network = ib, ", "")
CLOSED = ("10.20.0.0/16", "10.20.0.0/16, inbound = false")
LOGIN_LACKS_IT = (", interface ib { address = 10.20.0.9 }", "")
N2_LACKS_IT = (
    "hosts n[1-2] { address = 10.10.1.[1-2], interface ib { address = 10.20.1.[1-2] } }",
    "hosts n1 { address = 10.10.1.1, interface ib { address = 10.20.1.1 } }\n"
    "  hosts n2 { address = 10.10.1.2 }",
)
TWO_HEADS = (
    "hosts head1 { address = 10.10.0.1, interface ib { address = 10.20.0.1 } }",
    "hosts head[1-2] { address = 10.10.0.[1-2], interface ib { address = 10.20.0.[1-2] } }",
)
IPV6 = (
    ("10.20.0.0/16", "fd00:20::/64"),
    ("10.20.0.", "fd00:20::"),
    ("10.20.1.", "fd00:20::1:"),
)
