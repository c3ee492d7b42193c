"""The files of a new site's repository."""

import json
import re
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from hacfg.starter.site import Choices, site_text

SITE, IGNORED = "site.hac", ".gitignore"
JOBS = {"github": ".github/workflows/hacfg.yml", "gitlab": ".gitlab-ci.yml"}
PLACEHOLDER = "git+https://git.example.org/hpc/hacfg.git@COMMIT"

_FOLDER = Path(__file__).parent


def files_for(choices: Choices, ci: str | None) -> dict[str, str]:
    """Each file's text, by its path in the repository."""
    files = {SITE: site_text(choices), IGNORED: (_FOLDER / "gitignore").read_text("utf-8")}
    if ci:
        job = (_FOLDER / f"{ci}.yml").read_text("utf-8")
        files[JOBS[ci]] = job.replace(PLACEHOLDER, _own_origin() or PLACEHOLDER)
    return files


def _own_origin() -> str | None:
    """The commit that this hacfg was installed from, if CI could fetch it too."""
    try:
        origin = json.loads(distribution("hacfg").read_text("direct_url.json") or "{}")
    except (PackageNotFoundError, ValueError):
        return None
    url, commit = origin.get("url", ""), origin.get("vcs_info", {}).get("commit_id", "")
    is_plain = re.fullmatch(r"(?:https|ssh)://(?:git@)?[\w.:/~-]+", url, re.ASCII)
    return f"git+{url}@{commit}" if commit.isalnum() and is_plain else None
