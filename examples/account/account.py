"""account.flow, in Python."""

import flowc


@flowc.flow
def statement(f: flowc.Builder, owner: str, balance: float) -> str:
    return f"{owner} has {balance}"


@flowc.flow
def main(f: flowc.Builder, owner: str, balance: float = 0):
    v = f.vars
    with f.loop(max=3):
        v.amount = f.typed(float, f.wait("payment"))
        v.balance += v.amount
    f.start(statement, {"owner": owner, "balance": v.balance})
    f.restart({"owner": owner, "balance": v.balance})


everything = flowc.bundle(main, statement)
