import pytest

from tests.support.chat_server import ChatServer


@pytest.fixture
def server(monkeypatch):
    with ChatServer() as server:
        for name, value in server.environ.items():
            monkeypatch.setenv(name, value)
        yield server
    assert not server.problems
    assert not server.replies
