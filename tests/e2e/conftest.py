"""Fixtures. A server starts when the first test asks for it, and serves the rest of the session."""

import pytest

pytest.register_assert_rewrite("support")

from support.sluice import Sluice  # noqa: E402


@pytest.fixture
def sluice(tmp_path):
    return Sluice(tmp_path / "sluice")
