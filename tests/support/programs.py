"""Tests that need a real program skip where it is missing, except in CI."""

import os

import pytest


def require(available, what):
    if available:
        return
    if os.environ.get("CI"):
        pytest.fail(f"CI must not skip: this test needs {what}", pytrace=False)
    pytest.skip(f"needs {what}")
