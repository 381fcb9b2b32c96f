import dataclasses
from typing import Any

import pytest
from pydantic import BaseModel

import flowc
from flowc import Media
from flowc.engine.media import MAX_BYTES
from tests.media.samples import CAT, DOG, JPEG, PDF, PNG, REPORT


@pytest.mark.parametrize(
    ("data", "type"), [(PNG, "image/png"), (JPEG, "image/jpeg"), (PDF, "application/pdf")]
)
def test_the_content_decides_the_type(data, type, tmp_path):
    (tmp_path / "wrong.gif").write_bytes(data)
    assert Media.load(tmp_path / "wrong.gif").type == Media(data, type="image/gif").type == type


def test_a_type_that_cannot_be_told_may_be_stated():
    assert Media(b"<svg/>", type="image/svg+xml").type == "image/svg+xml"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "a.png is empty"),
        (b"BMW sales are up", "a.png .* a PDF or an image"),
        (b"<html>Not found</html>", "does not begin like a PDF or an image"),
        (b"\x1f\x8b\x08" + bytes(20), "is application/gzip, not a PDF"),
        (PNG + bytes(MAX_BYTES), "larger than 20 MB"),
    ],
    ids=["empty", "text", "page", "archive", "huge"],
)
def test_what_is_no_medium_is_refused_with_the_cause(data, cause):
    with pytest.raises(ValueError, match=cause):
        Media(data, name="a.png")


def test_a_path_in_place_of_bytes_is_told_what_to_write():
    with pytest.raises(TypeError, match=r"Media\.load"):
        Media("cat.png")


def test_the_reference_is_a_stored_format():
    assert Media(b"abc", type="image/x-test", name="a").to_json() == {
        "id": "media:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
        "type": "image/x-test",
        "name": "a",
        "size": 3,
    }


class Album(BaseModel):
    cover: Media
    pages: list[Media | str] = []
    extras: dict[str, Any] = {}


@dataclasses.dataclass
class Framed:
    picture: Media | None


ALBUM = Album(cover=CAT, pages=["blank", DOG], extras={"notes": REPORT})


@pytest.mark.parametrize(
    ("annotation", "value", "media"),
    [
        (Media, CAT, [CAT]),
        (Any, {"a": [(CAT,), {"b": DOG}]}, [CAT, DOG]),
        (list[Media], [DOG, CAT, DOG], [DOG, CAT]),
        (Album, ALBUM, [CAT, DOG, REPORT]),
        (Any, ALBUM, [CAT, DOG, REPORT]),
        (Framed, Framed(CAT), [CAT]),
        (Any, [Framed(None), Framed(DOG)], [DOG]),
    ],
)
@pytest.mark.parametrize("is_async", [False, True])
def test_a_tool_returns_media_at_any_depth(engine, annotation, value, media, is_async):
    async def awaited():
        return value

    make = awaited if is_async else lambda: value
    make.__annotations__["return"] = annotation
    flow = flowc.loads("tool make() -> Any\nflow main() -> Any { return make() }")
    assert engine.run(flow, tools={"make": make}).artifacts == media


def test_a_built_flow_takes_and_gives_media_in_models(engine):
    def swap(album: Album) -> Framed:
        assert album.cover.data == PNG
        return Framed(album.pages[1])

    @flowc.flow
    def main(f: flowc.Builder, album: Album) -> Framed:
        f.return_(flowc.tool(swap)(album))

    assert engine.run(main, {"album": ALBUM}).output == Framed(DOG)


def test_a_flow_reads_the_fields_of_a_reference(engine):
    flow = flowc.loads('flow main(m: Media) -> str { return "{m.name} {m.type} {m.size}" }')
    assert engine.run(flow, {"m": CAT}).output == f"cat.png image/png {len(PNG)}"


def test_a_flow_may_have_a_media_type_of_its_own(engine):
    flow = flowc.loads("type Media { outlet: str }\nflow main(m: Media) -> str { return m.outlet }")
    assert engine.run(flow, {"m": {"outlet": "radio"}}).output == "radio"


@pytest.mark.parametrize("attached", ['["cat.png"]', "photo", "[photo, 1]"])
def test_only_a_list_of_media_can_be_attached(attached):
    with pytest.raises(flowc.CompileError, match=r"`attach` must be .*Media"):
        flowc.loads(f'flow main(photo: Media) -> str {{ return ask("?", attach={attached}) }}')


def test_a_flow_without_media_does_not_mention_them():
    flow = flowc.loads('flow main() -> str { return ask("?") with approve=True }')
    assert "media" not in flow.ir.model_dump_json().lower()
