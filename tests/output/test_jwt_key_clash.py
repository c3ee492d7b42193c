"""The JWT key needs a path of its own."""

import pytest

from tests.support.sites import SLURM


@pytest.mark.parametrize("path", ["/etc/slurm/slurm.conf", "/etc/munge/munge.key"])
def test_it_takes_the_place_of_nothing(shop, path):
    more = f'slurm {{ rest {{ hosts = login }}, AuthAltParameters = ["jwt_key={path}"] }}'
    assert shop.finding(SLURM + more).rule == "file-clash"
