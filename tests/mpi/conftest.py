import pytest

from harness import Farm


@pytest.fixture
def farm(tmp_path):
    made = Farm(tmp_path)
    yield made
    made.kill_all()
