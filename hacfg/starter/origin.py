"""What a CI job has to install to get the hacfg that is running."""

import json
import re
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from urllib.parse import quote, urlsplit
from urllib.request import url2pathname

from attrs import frozen

from hacfg.native.git import GitError, WorkTree

PLACEHOLDER = "git+https://git.example.org/hpc/hacfg.git@COMMIT"
_PACKAGE = Path(__file__).parents[1]
_NEEDS_BY_SCHEME = {
    "file": "the runner must see {}; if it does not, name a git URL of hacfg instead",
    "ssh": "the runner needs an ssh key that may read {}",
}


@frozen
class Origin:
    requirement: str = PLACEHOLDER  # for pip and pipx, and safe in double quotes
    needs: tuple[str, ...] = ("name the git URL and the commit of your hacfg",)


def own_origin() -> Origin:
    """From what the installer noted. A bare name is never given: an index may hold a stranger's."""
    try:
        noted = json.loads(distribution("hacfg").read_text("direct_url.json") or "{}")
        url = urlsplit(noted["url"])
    except (PackageNotFoundError, ValueError, KeyError):
        return Origin()
    commit, below = noted.get("vcs_info", {}).get("commit_id"), noted.get("subdirectory")
    folder = Path(url2pathname(url.path))
    if url.scheme == "file" and (folder / ".git").exists() and not below:
        with suppress(GitError):
            return _of_checkout(folder, commit)
    return _at(noted["url"], commit, below)


def _of_checkout(folder: Path, installed: str | None) -> Origin:
    """A runner seldom sees this machine's folders, so a remote that has the commit comes first."""
    checkout = WorkTree(folder)
    commit = installed or checkout.head()
    url = checkout.remote_with(commit) or str(folder)
    if url.startswith(("/", ".")):
        url = (folder / url).resolve().as_uri()
    elif "://" not in url:  # git@host:path
        url = re.sub(r"([^:]*):/?", r"ssh://\1/", url, count=1)
    origin = _at(url, commit)
    if not installed and checkout.differs(commit, _PACKAGE):
        need = f"your hacfg differs from the commit {commit[:12]}; install that, or name another"
        return Origin(origin.requirement, (*origin.needs, need))
    return origin


def _at(url: str, commit: str | None, below: str | None = None) -> Origin:
    parts = urlsplit(url)
    user, _, host = parts.netloc.rpartition("@")
    has_login = bool(user and (parts.scheme != "ssh" or ":" in user))  # a token can be the name
    public = f"{parts.scheme}://{host if has_login else parts.netloc}{parts.path}"
    needs = [_NEEDS_BY_SCHEME[parts.scheme]] if parts.scheme in _NEEDS_BY_SCHEME else []
    if has_login or parts.query:
        needs.append("the runner needs its own credentials for {}")
    text = f"git+{public}@{commit}" if commit else public
    text = quote(f"{text}#subdirectory={below}" if below else text, safe="%/:@+#=[]")
    # pipx takes a URL with no host only after a name.
    return Origin(text if host else f"hacfg @ {text}", tuple(it.format(public) for it in needs))
