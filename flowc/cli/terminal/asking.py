"""Puts a run's questions to the person at the terminal, one at a time."""

import asyncio

from flowc.cli.actions.values import described, from_text, typed_value, wants_only_text
from flowc.cli.terminal import keyboard
from flowc.cli.terminal.channels import Channel, indented
from flowc.cli.terminal.screen import Screen
from flowc.cli.wording.questions import is_yes_or_no, posed, schema_of
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.json_schema import Schema
from flowc.engine.errors import Refused
from flowc.engine.views import Question


class Interviewer:
    """An `on_question` for the engine."""

    def __init__(self, channel: Channel, screen: Screen) -> None:
        self._channel, self._screen = channel, screen
        self._turn = asyncio.Lock()
        self._has_left = False
        """After Ctrl-D nothing more is asked."""

    async def __call__(self, question: Question) -> Json:
        async with self._turn:
            if self._has_left or not keyboard.is_attended():
                raise EOFError
            with self._screen.lent():
                keyboard.forget_typing()
                self._channel.say_lines(posed(question, self._channel.width))
                try:
                    return await self._until_it_fits(question)
                except asyncio.CancelledError:
                    keyboard.forget_typing()
                    self._channel.say(("\n  No longer waiting for this answer.", "dim"))
                    raise

    async def _until_it_fits(self, question: Question) -> Json:
        ask = self._decision if is_yes_or_no(question) else self._input
        while True:
            try:
                answer = await ask(question)
                problem = question.problem_with(answer)
            except Refused as refusal:
                problem = str(refusal)
            if problem is None:
                return answer
            self._channel.say((f"  {problem}", "red"))

    async def _input(self, question: Question) -> Json:
        typed = await self._prompt(f"{described(question.schema)} (or Enter for later)")
        if not typed:
            raise EOFError
        return typed_value(typed, question.schema, "the answer")

    async def _decision(self, question: Question) -> Json:
        edit = schema_of(question, "edit")
        others = (key for key in ("edit", "stop") if schema_of(question, key) is not None)
        choices = ["yes", "no", *others, "later"]
        typed = (await self._prompt(", ".join(f"[{c[0]}]{c[1:]}" for c in choices))).lower()
        match next((choice for choice in choices if typed in (choice, choice[0])), None):
            case "yes":
                return True
            case "no":
                reason = schema_of(question, "reject") and await self._prompt("Why not? (optional)")
                return {"reject": reason} if reason else False
            case "edit" if edit is not None:
                return {"edit": await self._edit(question, edit)}
            case "stop":
                return {"stop": True}
            case "later":
                raise EOFError
            case _:
                raise Refused(f"Type one of: {', '.join(choices)}.")

    async def _edit(self, question: Question, schema: Schema) -> Json:
        match question.kind:
            case "call":
                wanted, current = "The arguments to change", question.shows["arguments"]
            case "once":
                wanted, current = "The result that it had", None
            case _:
                wanted, current = "The new value", question.shows
        editor = keyboard.editor()
        otherwise = f"Enter opens {editor}" if editor else "Enter goes back"
        if typed := await self._prompt(f"{wanted}, as {described(schema)} or @PATH ({otherwise})"):
            return typed_value(typed, schema, "the edit")
        if not editor:
            raise Refused("Nothing was changed.")
        text, suffix = (
            (current or "", ".txt") if wants_only_text(schema) else (indented(current), ".json")
        )
        text = await keyboard.edited(text, suffix, self._channel.stream)
        return from_text(text, schema, "the edit")

    async def _prompt(self, words: str) -> str:
        self._channel.say_lines([[(f"  {words}:", "cyan")]], end=" ")
        try:
            return await keyboard.read_line()
        except EOFError:
            self._has_left = True
            self._channel.say("")
            raise
