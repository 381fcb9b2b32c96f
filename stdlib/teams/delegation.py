"""Members and peers become tools, behind the manager's constraints."""

from flowc.compiler.ir.macros import Ask
from flowc.compiler.ir.module import Module
from flowc.compiler.rewrites.sites import Site, expand


def wire_delegations(module: Module) -> Module:
    return expand(module, Ask, "delegation", _write, lambda ask: ask.members)


def _write(site: Site[Ask]) -> None:
    ask = site.state
    site.add(site.id, ask.but(tools=ask.tools + ask.members, members=()))
