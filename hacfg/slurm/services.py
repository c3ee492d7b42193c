"""Slurm's services, who calls them, and the files that they read. See docs/extending.md."""

from attrs import frozen

from hacfg.native.image import SLURM_DIR
from hacfg.native.secrets import JWT_KEY, PASSWORD, SLURM_KEY
from hacfg.native.units import Unit
from hacfg.slurm.accounts import ACCOUNTS_CONF

SLURM_CONF, SLURMDBD_CONF = "slurm.conf", "slurmdbd.conf"
CGROUP_CONF, GRES_CONF, TOPOLOGY_CONF = "cgroup.conf", "gres.conf", "topology.conf"
TOPOLOGY_YAML, NAMESPACE_YAML, RESOURCES_YAML = "topology.yaml", "namespace.yaml", "resources.yaml"
JOB_CONTAINER_CONF, ACCT_GATHER_CONF = "job_container.conf", "acct_gather.conf"
HELPERS_CONF, PLUGSTACK_CONF, RPC_QUEUE_YAML = "helpers.conf", "plugstack.conf", "rpc_queue.yaml"
MPI_CONF, OCI_CONF = "mpi.conf", "oci.conf"
ENABLE_CONFIGLESS = "enable_configless"  # the flag of SlurmctldParameters that serves the files
COMMANDS_UPGRADED_AFTER = ("slurmdbd", "slurmctld")


@frozen(kw_only=True)
class SlurmService(Unit):
    """`account`, `port`, `state` and `logs` are options of `file`."""

    duty: str | None  # the one of `Slurm.duties` whose hosts run it
    title: str = ""  # for those hosts, in the tree's README
    file: str = SLURM_CONF
    account: str = "SlurmUser"  # if empty, its account has the unit's name
    port: str | None = None
    state: str | None = None
    logs: tuple[str, ...] = ()
    folder: str | None = SLURM_DIR
    secrets: tuple[str, ...] = (SLURM_KEY,)
    upgraded_after: tuple[str, ...] = COMMANDS_UPGRADED_AFTER  # these refuse a newer caller

    @property
    def runs_as_slurm_user(self) -> bool:
        return self.account == "SlurmUser"


# In starting order.
_SERVICES = (
    SlurmService(
        name="slurmdbd",
        duty="accounting",
        title="Slurm's accounting hosts",
        file=SLURMDBD_CONF,
        port="DbdPort",
        logs=("LogFile",),
        folder=None,
        secrets=(SLURM_KEY, JWT_KEY, PASSWORD),
        upgraded_after=(),
    ),
    SlurmService(
        name="slurmctld",
        duty="controller",
        title="Slurm's controllers",
        port="SlurmctldPort",
        state="StateSaveLocation",
        logs=("SlurmctldLogFile", "SlurmSchedLogFile"),
        secrets=(SLURM_KEY, JWT_KEY),
        upgraded_after=("slurmdbd",),
    ),
    SlurmService(
        name="slurmd",
        duty="node",
        title="Slurm's nodes",
        account="SlurmdUser",
        port="SlurmdPort",
        state="SlurmdSpoolDir",
        logs=("SlurmdLogFile",),
        upgraded_after=("slurmctld",),
    ),
    # With `auth = slurm`, it signs for the commands on a host that has no other daemon.
    SlurmService(name="sackd", duty=None),
    SlurmService(
        name="slurmrestd",
        duty="rest",
        title="Slurm's REST hosts",
        account="",
        folder=None,
        secrets=(),
    ),
)
SERVICES = {service.name: service for service in _SERVICES}


@frozen
class Call:
    callers: tuple[str, ...]  # duties; none means every host of the cluster
    service: str
    purpose: str


USERS = ("slurm-client", "controller", "node")  # where people run commands
CALLS = (
    Call(USERS, "slurmctld", "commands, slurmd{configless_nodes}{backups}"),
    Call(USERS, "slurmd", "the controller, `srun`, and nodes that pass messages on"),
    Call((), "slurmdbd", "the controller, `sacct`, `sacctmgr`"),
    Call(("accounting",), "slurmctld", "slurmdbd calls back with changes"),
    Call(("rest",), "slurmctld", "slurmrestd"),
)


@frozen
class ConfigFile:
    """A file in /etc/slurm."""

    name: str
    table: str | None = None  # the catalog's, of the keys that start a line
    block: str | None = None  # the field of `Slurm` whose options are all that the file holds
    line: str | None = None  # the key that opens the one line on which that block's options stand
    opaque: bool = False  # only a plugin reads it, and a site may ship it as a `file`
    schema: str | None = None  # of a YAML file, the catalog's table of its outermost mappings
    readers: tuple[str, ...] = ("slurmctld", "slurmd")
    for_commands: bool = False  # a command reads it too, such as scrun or sh5util
    served: bool = True  # a configless controller hands it to the nodes
    strict: bool = True  # a line that cannot be read stops its reader
    if_invalid: str | None = None  # what a mistake in it does, where no daemon refuses to start
    since: str | None = None
    removed: str | None = None


_FILES = (
    ConfigFile(
        SLURM_CONF, "slurm", readers=tuple(s.name for s in _SERVICES if s.file == SLURM_CONF)
    ),
    ConfigFile(SLURMDBD_CONF, "slurmdbd", readers=("slurmdbd",), served=False),
    ConfigFile(CGROUP_CONF, "cgroup", block="cgroup"),
    ConfigFile(GRES_CONF, "gres-file"),
    ConfigFile(TOPOLOGY_CONF, "topology"),
    ConfigFile(
        ACCT_GATHER_CONF, "acct-gather", block="acct_gather", for_commands=True, opaque=True
    ),
    ConfigFile(ACCOUNTS_CONF, "accounts-file", readers=("slurmctld",), served=False),
    ConfigFile(
        "burst_buffer.conf", "burst-buffer", opaque=True, readers=("slurmctld",), served=False
    ),
    ConfigFile("cli_filter.lua"),
    ConfigFile("ext_sensors.conf", removed="24.05"),
    ConfigFile(HELPERS_CONF, "helpers", opaque=True),
    ConfigFile(
        JOB_CONTAINER_CONF, "job-container", block="job_container", line="BasePath", opaque=True
    ),
    ConfigFile("knl_cray.conf", removed="24.05"),
    ConfigFile(
        MPI_CONF, "mpi", block="mpi", opaque=True, strict=False, if_invalid="Slurm ignores it"
    ),
    ConfigFile(NAMESPACE_YAML, schema="yaml-namespaces", since="25.11"),
    ConfigFile(
        OCI_CONF,
        "oci",
        block="oci",
        for_commands=True,
        opaque=True,
        if_invalid="every job in a container fails",
    ),
    ConfigFile(PLUGSTACK_CONF),
    ConfigFile(
        RESOURCES_YAML, schema="yaml-resource", readers=("slurmctld",), served=False, since="25.05"
    ),
    ConfigFile(
        RPC_QUEUE_YAML, schema="yaml-queues", readers=("slurmctld",), served=False, since="24.05"
    ),
    ConfigFile("scrun.lua", since="23.11"),
    ConfigFile(TOPOLOGY_YAML, schema="yaml-topology", since="25.05"),
)
FILES = {file.name: file for file in _FILES}
TABLES = {file.name: file.table for file in _FILES if file.table}
OPTION_FILES = {file.block: file for file in _FILES if file.block}
# The plugins that read acct_gather.conf, by their option: their kind, and their names.
GATHERERS = {
    "AcctGatherEnergyType": ("acct_gather_energy", ("ipmi", "xcc")),
    "AcctGatherInterconnectType": ("acct_gather_interconnect", ("ofed", "sysfs")),
    "AcctGatherProfileType": ("acct_gather_profile", ("hdf5", "influxdb")),
}
# Those that are read on demand.
PLUGIN_FILES = (*(file.name for file in _FILES if file.opaque or file.schema), PLUGSTACK_CONF)
