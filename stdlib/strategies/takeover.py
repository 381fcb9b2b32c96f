"""A fallback agent takes over from one that fails, or uses up its turns."""

from flowc.compiler.ir.module import Module


def wire_takeovers(module: Module) -> Module:
    return module
