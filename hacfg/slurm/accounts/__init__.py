"""A cluster's QOS and accounts, which live in slurmdbd's database. See docs/accounts.md."""

ACCOUNTS_CONF = "hacfg-accounts.conf"  # on the controllers, for accounts.sh to read
ACCOUNTS_SCRIPT = "accounts.sh"  # at the top of the tree
NORMAL, ROOT = "normal", "root"  # the QOS and the account that every database has
BUILT_IN = {"qos": NORMAL, "account": ROOT}  # by the catalog's table
CLEARED = "-1"  # as sacctmgr spells no limit
QOS_LINE, ACCOUNT_LINE = "QosName", "AccountName"
