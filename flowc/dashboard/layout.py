"""Places an outline, with Graphviz. That is given only sizes, so no user's text can be markup."""

import json
import threading
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import count
from typing import Final

from flowc import extras
from flowc.compiler.ir.node import Json
from flowc.compiler.printers.picture import Caption
from flowc.compiler.printers.svg import MissingExtra
from flowc.dashboard.outline import Box, Group, Link, Outline

# The width and the height of a character in the pages' monospace type, in pixels.
_TITLE: Final = 7.3, 16
_NOTE: Final = 6.7, 14
_PADDING: Final = 40, 18
_MARGIN: Final = 12
_POINTS_PER_INCH: Final = 72
_graphviz = threading.Lock()  # It keeps its state in globals.


def geometry_of(outline: Outline) -> dict[str, Json]:
    """Its `boxes` and `edges` are in the order of the outline's boxes and links."""
    numbers = {site: number for number, site in enumerate(outline.boxes)}
    links = list(outline.links.values())
    statements = [
        'graph [nodesep=0.45, ranksep=0.4]; node [shape=box, fixedsize=true, label=""]',
        *_members(outline.root, numbers, count()),
        *(_edge(index, link, numbers) for index, link in enumerate(links)),
    ]
    placed = _run_dot("digraph {\n" + "\n".join(statements) + "\n}")
    _, _, width, height = map(float, placed["bb"].split(","))

    def point(text: str) -> list[float]:
        x, y = map(float, text.split(",")[-2:])
        return [round(x + _MARGIN, 1), round(height - y + _MARGIN, 1)]

    def cluster(found: Json) -> dict[str, Json]:
        left, bottom, right, top = map(float, found["bb"].split(","))
        x, y = point(f"{left},{top}")
        return {"id": found["name"], "x": x, "y": y, "width": right - left, "height": top - bottom}

    def box(found: Json, caption: Caption) -> dict[str, Json]:
        (x, y), (wide, high) = point(found["pos"]), _size_of(caption)
        return {"x": x - wide / 2, "y": y - high / 2, "width": wide, "height": high}

    def edge(found: Json, link: Link) -> dict[str, Json]:
        tip, *points = map(point, found["pos"].split(";")[0].split())
        label = dict(zip("xy", point(found["lp"]), strict=True)) if link.label else None
        return {"points": points, "tip": tip, "label": label and {"text": link.label, **label}}

    objects = {each["name"]: each for each in placed["objects"]}
    edges = {each["id"]: each for each in placed.get("edges", ())}
    return {
        "width": width + 2 * _MARGIN,
        "height": height + 2 * _MARGIN,
        "clusters": [cluster(each) for each in objects.values() if "bb" in each],
        "boxes": [box(objects[f"n{n}"], b.caption) for n, b in enumerate(outline.boxes.values())],
        "edges": [edge(edges[f"e{n}"], link) for n, link in enumerate(links)],
    }


@lru_cache(maxsize=64)
def _run_dot(text: str) -> Json:
    extras.require("svg", "drawing a graph", MissingExtra)
    import pygraphviz

    with _graphviz:
        return json.loads(pygraphviz.AGraph(string=text).draw(format="json0", prog="dot"))


def _members(group: Group, numbers: dict[str, int], clusters: Iterator[int]) -> list[str]:
    statements = []
    for member in group:
        if isinstance(member, Box):
            width, height = (side / _POINTS_PER_INCH for side in _size_of(member.caption))
            statements.append(f"n{numbers[member.site]} [width={width:.3f}, height={height:.3f}]")
        elif len(inner := _members(member, numbers, clusters)) > 1 and isinstance(member[0], Box):
            statements.append(f"subgraph cluster{next(clusters)} {{margin=12; {'; '.join(inner)}}}")
        else:
            statements += inner
    return statements


def _edge(index: int, link: Link, numbers: dict[str, int]) -> str:
    source, target = numbers[link.source], numbers[link.target]
    # The way forward is the one to keep straight.
    settings = f"id=e{index}, arrowsize=0.7, weight={1 if link.dashed or target < source else 8}"
    if link.label:
        room = f'width="{_columns(link.label) * _NOTE[0] + 8:.0f}" height="{_NOTE[1]}"'
        settings += f', label=<<table border="0"><tr><td {room}></td></tr></table>>'
    return f"n{source} -> n{target} [{settings}]"


def _size_of(caption: Caption) -> tuple[int, int]:
    lines = [
        *((text, _TITLE) for text in caption.title),
        *((text, _NOTE) for text in caption.notes),
    ]
    width = max(_columns(text) * wide for text, (wide, _) in lines)
    return round(width) + _PADDING[0], sum(high for _, (_, high) in lines) + _PADDING[1]


def _columns(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)
