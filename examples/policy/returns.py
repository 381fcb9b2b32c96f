"""returns.flow, in Python."""

import ledger

import flowc

verify_identity = flowc.tool(ledger.verify_identity)
refund = flowc.tool(ledger.refund)

careful = flowc.Policy(
    "careful",
    gated=[refund],
    order=[verify_identity, refund],
    never=[ledger.close_account],
    max_model_calls=0,
)


@flowc.flow(policies=[careful])
def main(f: flowc.Builder, customer: str, postcode: str, order: str, amount: int) -> str:
    with f.if_(f.not_(verify_identity(customer, postcode))):
        f.return_("We could not verify you.")
    with f.if_(f.not_(f.approve(f"Refund {amount} on {order}?"))):
        f.return_("The refund was declined.")
    return refund(order, amount)
