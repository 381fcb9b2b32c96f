import pytest

import flowc
from flowc.server import make_app
from tests.server.served import TOKEN, Client, in_a_thread, write_flows


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_flows(tmp_path_factory.mktemp("served"))


@pytest.fixture(scope="module")
def api(folder):
    flows = [flowc.load(file) for file in folder.glob("*.flow")]
    with flowc.Engine(folder / "runs.db") as engine:
        app = make_app(engine, token=TOKEN, flows=flows, allow_hosts=["flows.example"])
        with in_a_thread(app) as url, Client(url) as client:
            yield client
