"""A function that a flow imports becomes a tool. Its annotations are its types."""

from dataclasses import dataclass


@dataclass
class Order:
    title: str
    status: str


ORDERS = {
    "A1": Order("Middlemarch", "shipped"),
    "A2": Order("Moby-Dick", "being packed"),
}


def find_order(order_id: str) -> Order:
    """Look up an order by its id."""
    if order_id not in ORDERS:
        raise LookupError(f"there is no order {order_id}")
    return ORDERS[order_id]
