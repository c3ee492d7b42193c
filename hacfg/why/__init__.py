"""`hacfg why`: the value that a host gets for an option, and where it comes from."""

from hacfg.why.inquiry import Inquiry
from hacfg.why.text import as_text

__all__ = ["Inquiry", "as_text"]
