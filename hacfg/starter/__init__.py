"""The files of a new site's repository."""

from pathlib import Path

from hacfg.starter.origin import PLACEHOLDER
from hacfg.starter.site import Choices, site_text

SITE, IGNORED = "site.hac", ".gitignore"
JOBS = {"github": ".github/workflows/hacfg.yml", "gitlab": ".gitlab-ci.yml"}

_FOLDER = Path(__file__).parent


def files_for(choices: Choices, ci: str | None, requirement: str) -> dict[str, str]:
    """Each file's text, by its path in the repository. The job installs `requirement`."""
    files = {SITE: site_text(choices), IGNORED: (_FOLDER / "gitignore").read_text("utf-8")}
    if ci:
        job = (_FOLDER / f"{ci}.yml").read_text("utf-8")
        files[JOBS[ci]] = job.replace(PLACEHOLDER, requirement)
    return files
