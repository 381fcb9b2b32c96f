import pytest

from tests.deploys.deploy import Deploy


@pytest.fixture
def deploy(tmp_path):
    deploy = Deploy(tmp_path)
    yield deploy
    deploy.loop.close()
