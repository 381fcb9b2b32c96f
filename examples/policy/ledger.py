"""Stand-ins for a shop's systems. No money moves."""


def verify_identity(customer: str, postcode: str) -> bool:
    """Whether the postcode is the one on the customer's account."""
    return (customer, postcode) == ("ada", "N1 9GU")


def refund(order: str, amount: int) -> str:
    """Pays an amount back."""
    return f"refunded {amount} on {order}"


def close_account(customer: str) -> str:
    """Closes an account for good."""
    return f"closed {customer}"
