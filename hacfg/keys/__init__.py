"""Makes the secrets that a manifest lists, with neither scheduler installed."""

from hacfg.keys.problem import Problem
from hacfg.keys.provision import State, provide
from hacfg.keys.rotation import CannotRotate, rotate
from hacfg.keys.tokens import token
from hacfg.keys.trust import Trust, trust_of
from hacfg.native.secrets import file_name

__all__ = [
    "CannotRotate",
    "Problem",
    "State",
    "Trust",
    "file_name",
    "provide",
    "rotate",
    "token",
    "trust_of",
]
