"""`chat`. Each message is a run of its own, and a session joins them."""

import asyncio
import sys
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

from flowc import Engine, Refused, Run
from flowc.cli.actions.chat_flow import Partner, partner_in
from flowc.cli.shell import Exit, Shell
from flowc.cli.terminal import keyboard
from flowc.cli.terminal.asking import Interviewer
from flowc.cli.terminal.channels import Channel
from flowc.cli.terminal.screen import Screen
from flowc.cli.wording.outcomes import report
from flowc.cli.wording.phrases import brief, counted, in_full, warning
from flowc.compiler.ir.semantics.codec import surrogate_in
from flowc.engine import events
from flowc.stdlib.sessions.transcripts import read_session


def chat(
    shell: Shell, file: str, agent: str | None, session: str | None, model: str | None
) -> Exit:
    partner, is_attended = partner_in(Path(file), agent), keyboard.is_attended()
    session = f"chat-{uuid.uuid4().hex[:12]}" if session is None else session
    status = Exit.OK
    with shell.engine(model=model) as engine:
        earlier = read_session(engine._core.store, session, time.time())
        if is_attended:
            shell.messages.say((f"Talking to {partner.name}. Ctrl-D ends the chat.", "dim"))
            if earlier:
                shell.messages.say((f"After {counted(len(earlier), 'message')}:", "dim"))
                shell.messages.say(earlier[-1]["text"])
        if partner.introduction and not earlier:
            shell.results.write(partner.introduction)
        try:
            for message in _typed(shell) if is_attended else _piped():
                run = _turn(shell, engine, partner, session, message)
                if run.status == "waiting":  # It keeps the session, so no other turn could begin.
                    status = report(shell, run, None)
                    break
                if run.status == "cancelled" and not is_attended:
                    return Exit.INTERRUPTED
                if run.error and not is_attended:
                    status = Exit.FAILED
        except KeyboardInterrupt:
            shell.messages.say("")
            status = Exit.INTERRUPTED
    if is_attended:
        chosen = {"--agent": agent, "--session": session, "--model": model}
        flags = [word for flag, value in chosen.items() if value for word in (flag, value)]
        shell.messages.say("To go on: ", (shell.command("chat", file, options=flags), "cyan"))
    return status


def _typed(shell: Shell) -> Iterator[str]:
    while True:
        shell.messages.say_lines([[(">", "bold cyan")]], end=" ")
        try:
            line = asyncio.run(keyboard.read_line())
        except EOFError:
            shell.messages.say("")
            return
        except Refused:
            shell.complain("that is more than a terminal takes on one line; pipe it in")
            continue
        if surrogate_in(line) is not None:
            shell.complain("that is not UTF-8 text")
        elif line:
            yield line


def _piped() -> Iterator[str]:
    for number, line in enumerate(sys.stdin.buffer, 1):
        try:
            message = line.decode("utf-8-sig").strip()
        except UnicodeDecodeError:
            raise Refused(f"line {number} of the input is not UTF-8 text") from None
        if message:
            yield message


def _turn(shell: Shell, engine: Engine, partner: Partner, session: str, message: str) -> Run:
    """Ctrl-C cancels the run, which frees the session. A second one leaves without waiting."""
    transcript, messages = _Transcript(shell, partner.voices), shell.messages
    handle = engine.start(
        partner.flow,
        {"chat_message": message, "chat_session": session},
        on_event=transcript.on_event,
        on_question=Interviewer(messages, Screen(messages)) if messages.is_terminal else None,
    )
    try:
        run = handle.wait()
    except KeyboardInterrupt:
        try:
            run = handle.cancel().wait()
        except Refused:  # It had just finished.
            run = handle.wait()
    transcript.finish(run)
    return run


class _Transcript:
    """A terminal sees the agent's words as they come, and its tool calls. A pipe gets answers."""

    def __init__(self, shell: Shell, voices: frozenset[str]) -> None:
        self._shell, self._voices = shell, voices
        self._results: Channel = shell.results
        self._streamed = ""
        """Of the agent's latest reply."""
        self._is_in_mid_line = False
        self._speaker: str | None = None

    def on_event(self, event: events.Event) -> None:
        is_shown = self._results.is_terminal and event.agent in self._voices
        match event:
            case events.TextStreamed(text=text) if is_shown:
                if not self._streamed:
                    self._end_line()
                self._results.say_lines([[text]], end="")
                self._streamed += text
                self._is_in_mid_line = not text.endswith("\n")
            case events.ModelRequested() if is_shown:
                self._note_speaker(event.agent)
                if not event.request.get("quiet"):
                    self._streamed = ""
            case events.ToolCalled() if is_shown:
                self._end_line()
                self._shell.messages.say((f"  {event.tool} {brief(event.arguments, 100)}", "dim"))
            case events.QuestionAsked():
                self._end_line()
            case events.Warned():
                self._end_line()
                self._shell.messages.say(*warning(event))

    def finish(self, run: Run) -> None:
        self._end_line()
        if run.error:
            self._shell.complain(f"{run.error.kind}: {run.error.message}")
        elif run.status == "cancelled":
            self._shell.messages.say(("Cancelled.", "dim"))
        elif run.status != "waiting" and (answer := in_full(run.output)) != self._streamed:
            self._results.write(answer)

    def _note_speaker(self, agent: str | None) -> None:
        if self._speaker not in (None, agent):
            self._end_line()
            self._shell.messages.say((f"  passed to {agent}", "dim"))
        self._speaker = agent

    def _end_line(self) -> None:
        if self._is_in_mid_line:
            self._is_in_mid_line = False
            self._results.say("")
