import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support")

from tests.support.sites import Workshop  # noqa: E402

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


@pytest.fixture
def shop(tmp_path):
    return Workshop(tmp_path)
