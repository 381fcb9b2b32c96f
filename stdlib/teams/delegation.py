"""Members and peers become tools, behind the manager's constraints."""

from flowc.compiler.ir.module import Module


def wire_delegations(module: Module) -> Module:
    return module
