from flowc.testing import ToolCall
from tests.support.world import RUN
from tests.teams.kit import Crew
from tests.teams.managing import script, team, to


def test_background_work_is_no_rival_of_its_manager(tmp_path):
    async def fork():
        async with crew.engine() as engine:
            return await engine.afork(RUN, "lead/both[talk]/calls#2[0]/slow")

    crew = Crew(tmp_path)
    own_work = ToolCall("slow", {"text": "own work", "seconds": 5})
    crew.replying(script(lead=[to("a", "dawdle", wait=False), own_work, "done"]))
    crew.run(team("background_tasks = True; tools = [slow]"))
    assert crew.loop.run(fork()).output == "done"
    assert crew.ledger == ["own work", "own work"]
    assert len(crew.asked("a")) == 1
