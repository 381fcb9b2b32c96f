import pytest

from tests.teams.kit import Crew


@pytest.fixture
def crew(tmp_path):
    return Crew(tmp_path)
