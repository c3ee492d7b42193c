"""From a site's files to a typed Site: includes, constants, `extends`, names and inheritance."""

from hacfg.resolve.site import resolve

__all__ = ["resolve"]
