"""What a program promises of every run. The compiler proves it; the interpreter never reads it."""

from flowc.compiler.ir.node import Node, omitted
from flowc.compiler.ir.states import Position


class Policy(Node):
    """Tools go by their keys in the module, agents by their graphs' titles, models by name."""

    flows: tuple[str, ...] = omitted(())
    """Where the runs that it covers start. With none named, in any flow of the module."""
    gated: tuple[str, ...] = omitted(())
    never_tools: tuple[str, ...] = omitted(())
    never_agents: tuple[str, ...] = omitted(())
    never_models: tuple[str, ...] = omitted(())
    max_model_calls: int | None = omitted(None)
    order: tuple[tuple[str, ...], ...] = omitted(())
    """Each item is one tool, under all its keys. It may be called once the one before has been."""
    contain_untrusted: bool = omitted(False)
    position: Position | None = omitted(None)

    def covers(self, flow: str) -> bool:
        return flow in self.flows or not self.flows
