"""Pictures as SVG, laid out by Graphviz."""

from flowc import extras
from flowc.compiler.ir.module import Module
from flowc.compiler.printers.dot import to_dot


class MissingExtra(ImportError):
    """An optional dependency is needed, and is not installed."""


def to_svg(module: Module, flow: str | None = None) -> str:
    extras.require("svg", "drawing a graph", MissingExtra)
    import pygraphviz

    image: bytes = pygraphviz.AGraph(string=to_dot(module, flow)).draw(format="svg", prog="dot")
    return image.decode()
