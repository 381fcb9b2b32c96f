import os
import subprocess
import sys
import threading

import pytest

from tests.cli.test_terminal import terminal  # noqa: F401
from tests.support.chat_server import ChatServer, Raw, Reply, delta, error, events

SHOP = """
flow refund() -> bool { return approve("Refund it?") }
agent clerk { introduction = "Welcome!"
  tools = [refund] }
"""


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shop.flow").write_text(SHOP)
    with ChatServer() as server:
        for name, value in (server.environ | {"FLOWC_MODEL": "openai-chat/any"}).items():
            monkeypatch.setenv(name, value)
        yield server
    assert server.problems == []


def piped(given, *options, file="shop.flow"):
    command = [sys.executable, "-m", "flowc", "chat", file, *options]
    done = subprocess.run(command, input=given, capture_output=True, timeout=60, env=os.environ)
    assert b"Traceback" not in done.stderr
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def sent(server):
    return [message.get("content") for message in server.requests[-1]["messages"]]


def test_a_pipe_gets_answers_survives_a_failure_and_goes_on_by_name(server):
    server.replies += ["One.", error(400), "Three.", "Four."]
    status, out, err = piped(b"\xef\xbb\xbfa {b}\r\n\nb\nc", "--session", "k")
    assert (status, out) == (1, "Welcome!\nOne.\nThree.\n")
    assert "scripted failure" in err
    assert piped(b"d\n", "--session", "k") == (0, "Four.\n", "")
    assert sent(server) == ["Hello.", "Welcome!", "a {b}", "One.", "c", "Three.", "d"]


def test_a_pipe_leaves_a_question_open_and_says_how_to_answer(server):
    server.replies += [Reply(calls=[("refund", {})])]
    status, _, err = piped(b"a\nb\n")
    assert (status, len(server.requests)) == (3, 1)
    assert "flowc approve" in err


@pytest.mark.parametrize(
    ("given", "options", "complaint"),
    [
        (b"a", ["--agent", "nobody"], "choose one with --agent: clerk"),
        (b"a", ["--session", ""], "1 to 500"),
        (b"caf\xe9", [], "line 1 of the input is not UTF-8"),
    ],
)
def test_what_cannot_be_used_is_refused(server, given, options, complaint):
    status, _, err = piped(given, *options)
    assert status == 2
    assert complaint in err


def test_a_terminal_streams_asks_in_place_and_survives_ctrl_c(server, terminal):  # noqa: F811
    over = threading.Event()

    def stalling():
        yield from events(delta(content="Once upon")).body
        over.wait(60)

    server.replies += [Raw(stalling(), content_type="text/event-stream"), error(400)]
    server.replies += [Reply(calls=[("refund", {})]), "Refunded."]
    child = terminal("chat", "shop.flow")
    try:
        child.expect_exact("Welcome!")
        child.reply(">", "a story")
        child.expect_exact("Once upon")
        child.sendintr()
        child.expect_exact("Cancelled.")
    finally:
        over.set()
    child.reply(">", "fail")
    child.expect_exact("scripted failure")
    child.reply(">", "my money")
    child.reply("[l]ater:", "y")
    child.expect_exact("Refunded.")
    child.expect_exact(">")
    child.sendeof()
    status, shown = child.ending()
    assert (status, shown.count("Refunded.")) == (0, 1)
    assert "--session chat-" in shown
    assert sent(server)[:3] == ["Hello.", "Welcome!", "my money"]


DESK = """
agent front {}
agent billing { instructions = "Bill." }
agent desk { agents = [front, billing], team = "handoff" }
"""


def test_a_handoff_lasts_into_another_process(server, tmp_path):
    (tmp_path / "shop.flow").write_text(DESK)
    server.replies += [Reply(calls=[("transfer_to_billing", {})] * 2), "Paid.", "Yes."]
    assert piped(b"a\n", "--agent", "desk", "--session", "k") == (0, "Paid.\n", "")
    assert piped(b"b\n", "--agent", "desk", "--session", "k") == (0, "Yes.\n", "")
    assert sent(server)[:2] == ["Bill.", "a"]
    assert sent(server)[-2:] == ["Paid.", "b"]


def test_a_terminal_shows_a_transfer(server, terminal, tmp_path):  # noqa: F811
    (tmp_path / "shop.flow").write_text(DESK)
    server.replies += [Reply(calls=[("transfer_to_billing", {})]), "Paid."]
    child = terminal("chat", "shop.flow", "--agent", "desk")
    child.expect(">")
    child.sendline("a")
    child.expect("passed to billing")
    child.expect("Paid.")
