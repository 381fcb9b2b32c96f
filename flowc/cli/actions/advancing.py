"""What the commands that advance a run share: an engine, someone watching, and an ending."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NoReturn

from flowc import Engine, Run
from flowc.cli.shell import Exit, Shell
from flowc.cli.terminal.interruption import interruptible
from flowc.cli.wording.outcomes import headline, report, resuming
from flowc.cli.wording.phrases import counted, warning
from flowc.engine.errors import StoreError
from flowc.engine.events import Event, RunEnded, RunStarted, Warned
from flowc.runtime.temporal import address_for

if TYPE_CHECKING:
    from flowc.cli.terminal.screen import Screen

_OVER = ("completed", "stopped", "cancelled")
_MOST_NAMED = 20
_STILL_GOING = "The run goes on, on Temporal. To follow it again"


def advance(shell: Shell, move: Callable[[Engine], Run], model: str | None = None) -> NoReturn:
    """`model` is one that the run does not remember, and so must be named again to resume it."""
    audience = _Audience(shell, model)
    try:
        with interruptible(audience.farewell), audience.engine() as engine:
            run = move(engine)
    except StoreError as error:
        if audience.run_id is None:
            raise
        shell.complain(error)
        shell.messages.say(*resuming(shell, audience.run_id, "Once that is put right", model))
        sys.exit(Exit.REFUSED)
    status = report(shell, run, model)
    audience.name_the_others(run)
    sys.exit(status)


def resume(
    shell: Shell,
    run_id: str,
    force: bool,
    cost: float | None,
    tokens: int | None,
    model: str | None,
) -> NoReturn:
    def move(engine: Engine) -> Run:
        if (cost, tokens) != (None, None) and engine.get(run_id).status in _OVER:
            shell.messages.say(f"Run {run_id} has ended, so there is no budget to raise.")
        return engine.resume(
            run_id, force=force, max_cost=cost, max_total_tokens=tokens, model=model
        )

    advance(shell, move, model)


def deliver(shell: Shell, run_id: str, send: Callable[[Engine], Run]) -> NoReturn:
    """Advance a run by a message, which another process may be the one to act on."""

    def move(engine: Engine) -> Run:
        if shell.messages.is_terminal and engine.get(run_id).status == "running":
            notice = "Another process is driving this run. Ctrl-C stops only the waiting for it."
            shell.messages.say((notice, "dim"))
        return send(engine)

    advance(shell, move)


class _Audience:
    """A terminal sees progress and is asked questions. A pipe hears only warnings."""

    def __init__(self, shell: Shell, model: str | None) -> None:
        self._shell, self._model = shell, model
        self._screen: Screen | None = None
        self._engine: Engine | None = None
        self._is_on_temporal = False
        self._ended: dict[str, Run] = {}
        self.run_id: str | None = None
        """Known once this process has begun to drive the run."""

    def name_the_others(self, own: Run) -> None:
        """The runs that it started, and its last successor."""
        others = [run for run in self._ended.values() if run.id != own.id]
        others.sort(key=lambda run: run.status == "completed")
        for run in others[:_MOST_NAMED]:
            command = self._shell.command("show", run.id)
            self._shell.messages.say(
                *headline(run), f" ({run.flow}). To see it: ", (command, "cyan")
            )
        if (unnamed := len(others) - _MOST_NAMED) > 0:
            self._shell.messages.say(f"And {counted(unnamed, 'more run')}.")

    def farewell(self) -> None:
        if self._screen:
            self._screen.close()
        if self.run_id is None:
            self._shell.messages.say("Interrupted.")
        else:
            purpose = _STILL_GOING if self._is_on_temporal else "Interrupted. To go on"
            self._shell.messages.say(*resuming(self._shell, self.run_id, purpose, self._model))

    @contextmanager
    def engine(self) -> Iterator[Engine]:
        messages = self._shell.messages
        if not messages.is_terminal:
            with self._shell.engine(on_event=self._on_event) as self._engine:
                yield self._engine
            return
        from flowc.cli.terminal.asking import Interviewer
        from flowc.cli.terminal.screen import Screen

        screen = self._screen = Screen(messages)
        asker = None if self._shell.as_json else Interviewer(messages, screen)
        self._engine = self._shell.engine(on_event=self._on_event, on_question=asker)
        with screen.showing(), self._engine:
            yield self._engine

    def _on_event(self, event: Event) -> None:
        if isinstance(event, RunStarted) and self._engine and not self.run_id:
            self.run_id, store = event.run_id, self._engine._core.store
            self._is_on_temporal = bool(address_for(self.run_id, store, self._shell.temporal))
        elif isinstance(event, RunEnded) and not _has_restarted(event.run):
            self._ended[event.run_id] = event.run
        if self._screen and (event.run_id == self.run_id or isinstance(event, Warned)):
            self._screen.on_event(event)
        elif isinstance(event, Warned):
            self._shell.messages.say(*warning(event))


def _has_restarted(run: Run) -> bool:
    return run.status == "stopped" and isinstance(run.output, dict) and "successor" in run.output
