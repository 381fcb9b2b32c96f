"""Teams and strategies in Python are the programs that their `.flow` twins are."""

import flowc


def test_members_are_declared_under_their_names():
    written = flowc.loads("""
        agent a { role = "A" }
        agent b { role = "B" }
        agent lead { agents = [a, b] }
        flow main(task: str) -> str { return lead(task) }
    """)
    lead = flowc.Agent("lead", agents=[flowc.Agent("a", role="A"), flowc.Agent("b", role="B")])

    @flowc.flow
    def main(f, task: str) -> str:
        return lead(task)

    assert main.ir.hash() == written.ir.hash()
