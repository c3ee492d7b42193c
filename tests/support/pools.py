"""HTCondor's files as an admin would write them, for `hacfg import`."""

import textwrap
from pathlib import Path

COMMON = """
    # The two central managers
    CM1 = cm1.uni.test
    CM2 = cm2.uni.test
    CONDOR_HOST = $(CM1), $(CM2)
    UID_DOMAIN = uni.test
    FILESYSTEM_DOMAIN = uni.test
    use SECURITY : strong
    SEC_DEFAULT_AUTHENTICATION_METHODS = FS, IDTOKENS
    ALLOW_READ = *.uni.test 10.1.0.0/16
    MAX_DEFAULT_LOG = 20971520
"""
MANAGER = """
    use ROLE : CentralManager
    DAEMON_LIST = $(DAEMON_LIST) HAD REPLICATION DEFRAG COLLECTOR2
    HAD_USE_SHARED_PORT = True
    HAD_LIST = $(CM1):$(SHARED_PORT_PORT), $(CM2):$(SHARED_PORT_PORT)
    REPLICATION_USE_SHARED_PORT = True
    REPLICATION_LIST = $(HAD_LIST)
    HAD_USE_PRIMARY = true
    HAD_CONTROLLEE = NEGOTIATOR
    MASTER_NEGOTIATOR_CONTROLLER = HAD
    HAD_USE_REPLICATION = true
    STATE_FILE = $(SPOOL)/Accountantnew.log
    HAD_CONNECTION_TIMEOUT = 5
    COLLECTOR2 = $(COLLECTOR)
    COLLECTOR2_ARGS = -sock collector2
    COLLECTOR2.CONDOR_VIEW_HOST = $(FULL_HOSTNAME)
    PRIORITY_HALFLIFE = 60 * 60 * 24
"""
QUEUE = """
    MASTER_HA_LIST = SCHEDD
    SPOOL = /share/spool
    HA_LOCK_URL = file:/share/spool
    VALID_SPOOL_FILES = $(VALID_SPOOL_FILES) SCHEDD.lock
    SCHEDD_NAME = jobs@
    JOB_TRANSFORM_NAMES = $(JOB_TRANSFORM_NAMES) Tag
    JOB_TRANSFORM_Tag @=end
      # only vanilla jobs
      REQUIREMENTS JobUniverse == 5
      if defined MY.Project
        SET Tag "$(MY.Project)"
      endif
    @end
"""
WORKER = """
    use ROLE : Execute
    NUM_CPUS = 32
    MEMORY = 128000
    START = Owner != "mallory"
    use POLICY : Hold_If_Memory_Exceeded
    # Jobs get an hour to finish.
    MAXJOBRETIREMENTTIME = 3600
"""
MPI = """
    DedicatedScheduler = "DedicatedScheduler@jobs@"
    STARTD_ATTRS = $(STARTD_ATTRS), DedicatedScheduler
"""
CLOUD = """
    CCB_ADDRESS = $(COLLECTOR_HOST)
    PRIVATE_NETWORK_NAME = cloud.uni.test
    FILESYSTEM_DOMAIN = $(FULL_HOSTNAME)
    IsCloud = True
    STARTD_ATTRS = $(STARTD_ATTRS) IsCloud
    START = ($(START)) && RequestCpus <= 4
"""
POOL = {
    **{host: [COMMON, MANAGER] for host in ("cm1", "cm2")},
    **{host: [COMMON, QUEUE] for host in ("ap1", "ap2")},
    **{host: [COMMON, WORKER, MPI] for host in ("n01", "n02", "n03")},
    **{host: [COMMON, WORKER, CLOUD] for host in ("cloud1", "cloud2")},
}

# Text that means something else in a site, and HTCondor's own quirks.
ODD = r"""
    CONDOR_HOST = cm.uni.test
    daemon_list = master, startd, schedd
    Quotes = it's "both" ${HOME} \n \\ # no comment
    Triple = a ''' b
    Lines @=x
      it's '''
      "${two}"
    @x
    Keyword = unset
    Sized = 5GiB
    Octal = 007
    let = 1
    2fast = yes
    Flag = True
    STARTER_JOB_ENVIRONMENT = "FLAG=$(Flag) Q=$(Octal)"
    Pick = $(Missing:a) $$(Later) $(DOLLAR)x
    B = 1
    SCHEDD.B = $(B) 2
    B = 3
    Kind = GPU
    HAS_$(Kind) = true
    NEGOTIATOR_INTERVAL = 2 * $(MINUTE)
    ALLOW_WRITE = $(ALLOW_WRITE), worker
    UPDATE_INTERVAL : 90
    SCHEDD_DEBUG = D_COMMAND:2, d_fulldebug
    if $(IsSchedd)
      OnlySchedd = 1
      MAX_FILE_DESCRIPTORS = 4096
    endif
    if version >= 9.0
      Era = new
    else
      Era = old
    endif
"""


def write_host(root: Path, *texts: str) -> Path:
    """A copy of one host, with each text as a drop-in."""
    folder = root / "etc/condor/config.d"
    folder.mkdir(parents=True)
    for number, text in enumerate(texts, start=1):
        (folder / f"{number}0-site").write_text(textwrap.dedent(text), encoding="utf-8")
    return root


def write_pool(root: Path, hosts: dict[str, list[str]]) -> Path:
    for name, texts in hosts.items():
        write_host(root / name, *texts)
    return root
