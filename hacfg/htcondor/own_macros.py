"""The macros that hacfg itself defines, which HTCondor's catalog does not know."""

WINDOWS_DOMAIN = "WINDOWS_DOMAIN"
SUB_COLLECTOR = "SUB_COLLECTOR"
# The schedd has its own value of these. A prefix on the option itself would override the site's.
DAEMONS, ADMINS, WRITERS = "HACFG_DAEMONS", "HACFG_ADMINS", "HACFG_WRITERS"
USER_METHODS = "HACFG_USER_METHODS"

OWN_MACROS = (WINDOWS_DOMAIN, SUB_COLLECTOR, DAEMONS, ADMINS, WRITERS, USER_METHODS)
