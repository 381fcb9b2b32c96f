"""What an editor shows for the functions and steps that no file declares."""

from typing import Final

from flowc.compiler.checker.values import library
from flowc.lsp.messages import Meaning

_OWN: Final = {
    "ask(prompt) -> str": "Asks an agent that has no properties. The answer takes the type "
    "that is expected of it.",
    "approve(prompt) -> bool": "Waits for a person's yes or no.",
    "input(prompt) -> str": "Waits for a person's answer, of the type that is expected of it.",
    "review(value)": "Waits for a person to keep the value, edit it, reject it or stop the run.",
    "wait(name: str)": "Waits for the signal of this name, and gives its value.",
    "sleep(duration)": "Waits, for a time such as `30s` or `2h`.",
    "now() -> float": "Seconds since the epoch.",
    "random() -> float": "At least 0, and below 1. A resumed run sees the same number.",
    "uuid() -> str": "A random id. A resumed run sees the same one.",
    "history(session: str)": "The messages of a session.",
    "emit(name: str, value = None)": "Sends an event to whoever is watching.",
    "start(flow, inputs, id=) -> str": "Starts a separate run of the flow, and gives its id.",
    "restart(inputs)": "Ends this run and starts its successor, on the newest deployed graph.",
    "isinstance(value, T) -> bool": "Tests a value against any type, and narrows it.",
    "parse_json(text: str)": "The value that the text spells; `ValueError` if it is not JSON.",
    "matches(pattern: str, text: str) -> bool": "Whether the pattern matches anywhere in the text.",
    "tokens(value) -> int": "An estimate of the value's tokens, the same for all models.",
    "mock(target, reply, ..., when=, after=)": "Replies for the target until the test ends: "
    "one reply every time, or several in order.",
    "calls(target)": "Lists what a mocked target has been asked so far.",
    'failure(why, kind="Failed", transient=False)': "As a mock's reply, fails the call.",
    "tool_call(call, ...)": "As a mocked agent's reply, makes these calls at once.",
}

BUILT_INS: Final = {
    **{name: Meaning(f"{name}(...)", "As in Python.") for name in library.FUNCTIONS},
    **{header.partition("(")[0]: Meaning(header, doc) for header, doc in _OWN.items()},
}
