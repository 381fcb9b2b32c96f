"""The media that a run holds. It can read no others, whatever reference it comes by."""

import re
from collections.abc import Iterable, Sequence
from typing import Final

from flowc.compiler.ir.effects import MODEL_EFFECT
from flowc.compiler.ir.node import Json, frozen
from flowc.compiler.ir.semantics.codec import text_of
from flowc.compiler.ir.semantics.faults import Fault
from flowc.compiler.ir.states import OK
from flowc.engine.media import Media
from flowc.engine.stores.protocol import Store

HANDLE_LENGTH: Final = len("media:") + 12
"""A handle is the start of an id: short enough for a model to copy, and unique within a run."""
MENTION: Final = re.compile(r"media:[0-9a-f]{12,64}")


@frozen
class Parcel:
    """A caller's value on its way to a run, with the media that it refers to."""

    value: Json
    media: Sequence[Media]


def parcel_of(answer: object) -> Parcel:
    """For an answer given while the run goes on, which may be a `Media` or a list of them."""
    if isinstance(answer, Media):
        return Parcel(answer.to_json(), [answer])
    if isinstance(answer, list) and all(isinstance(item, Media) for item in answer):
        return Parcel([item.to_json() for item in answer], answer)
    return Parcel(answer, ())


def unpacked(value: Json | Parcel) -> tuple[Json, Sequence[Media]]:
    return (value.value, value.media) if type(value) is Parcel else (value, ())


def hold(store: Store, run_id: str, media: Iterable[Media]) -> None:
    """Within a transaction."""
    for each in media:
        store.add_media(run_id, each.to_json(), each.data)


def fetch(store: Store, run_id: str, reference: Json) -> Media:
    """Only the id and the name are taken on trust from a reference."""
    if found := store.media_content(run_id, reference["id"]):
        type_, data = found
        return Media(data, type=type_, name=reference["name"])
    raise Fault("Invalid", f"this run was not given {reference['id'][:HANDLE_LENGTH]}")


def mentioned(text: str, references: Iterable[Json]) -> list[Json]:
    """Those that the text names, by id or by handle: each once, in the order of the text."""
    by_handle = {reference["id"][:HANDLE_LENGTH]: reference for reference in references}
    handles = dict.fromkeys(mention[:HANDLE_LENGTH] for mention in MENTION.findall(text))
    return [by_handle[handle] for handle in handles if handle in by_handle]


def artifacts_of(store: Store, run_id: str, output: Json) -> list[Media]:
    """The media in a run's output, and then those that a model's answer has cited."""
    if not (held := store.media(run_id)):
        return []
    answers = (
        entry.value["text"]
        for entry in store.entries(run_id)
        if (entry.kind, entry.label, entry.outcome) == ("result", MODEL_EFFECT, OK)
        and not entry.value.get("calls")
    )
    text = "\n".join([text_of(output), *answers])
    return [fetch(store, run_id, reference) for reference in mentioned(text, held)]
