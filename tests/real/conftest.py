import pytest

from tests.support.slurm import FORKY


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    """Only .ci/live makes the root of Debian 14."""
    for item in items:
        if hasattr(item, "callspec") and any(it is FORKY for it in item.callspec.params.values()):
            item.add_marker(pytest.mark.live)
