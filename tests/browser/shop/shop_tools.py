"""Tools that keep their state in the server's working directory."""

from pathlib import Path


def find_order(order: str) -> float:
    """What was paid for an order."""
    return 250.0


async def check_parcel(parcel: int) -> int:
    return parcel


def pay_refund(order: str, amount: float, note: str) -> str:
    with Path("payments.txt").open("a") as ledger:
        ledger.write(f"{order} {amount:g}\n")
    return f"Refunded {amount:g} for {order}"


def open_till() -> str:
    return Path("till.txt").read_text()
