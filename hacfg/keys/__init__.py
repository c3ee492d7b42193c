"""Makes the secrets that a manifest lists, with neither scheduler installed."""

from hacfg.keys.problem import Problem
from hacfg.keys.provision import State, provide
from hacfg.keys.tokens import token
from hacfg.keys.trust import Trust, trust_of
from hacfg.native.secrets import file_name

__all__ = ["Problem", "State", "Trust", "file_name", "provide", "token", "trust_of"]
