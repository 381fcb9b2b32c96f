import pytest

import flowc
from flowc.compiler.ir.services import Mcp, Server
from flowc.explaining.reaching import reach_of


def reach(text, model=None, **environ):
    return reach_of(flowc.loads(text).ir, "main", model, environ)


def chains(routes):
    return {name: [" ".join(it.chain) for it in each] for name, each in routes.items()}


def test_tools_are_found_through_agents_flows_fallbacks_and_undo():
    found = reach("""
        tool a() -> str
        tool b() -> str
        tool c() -> str
        tool unused() -> str
        flow inner() -> str { return a() with fallback=b(), undo=c() }
        agent worker { tools = [inner] }
        agent boss { tools = [worker, a] }
        flow main() -> str { return boss("Go") }
        flow elsewhere() -> str { return unused() }
    """)
    assert chains(found.routes["tool"]) == {
        "a": ["main boss", "main boss worker inner"],
        "b": ["main boss worker inner"],
        "c": ["main boss worker inner"],
    }


def test_an_agent_without_a_model_has_its_callers_or_else_the_runs():
    text = """
        agent helper { instructions = "Help." }
        agent boss { model = "anthropic/big"; tools = [helper] }
        flow main() -> str { return boss(helper("Go")) }
    """
    found = reach(text, "openai/small", OPENAI_BASE_URL="https://me:hunter2@proxy.test:8443/v1")
    assert chains(found.routes["model"]) == {
        "anthropic/big": ["main boss", "main boss helper"],
        "openai/small": ["main helper"],
    }
    assert {*found.routes["host"]} == {"api.anthropic.com", "proxy.test:8443"}
    keys = {"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY"}
    assert {*found.routes["secret"]} == keys


@pytest.mark.parametrize(
    ("settings", "host", "secrets"),
    [
        ('base_url = "http://me:hunter2@box.test/v1"', "box.test", []),
        ('base_url = "http://me:12/hunter2@box.test"', "unknown", []),
        ('base_url = "http://[::1]:81"; api_key_env = "MINE"', "[::1]:81", ["MINE"]),
        ('api_key_env = "sk-hunter2"', "api.openai.com", ["unknown"]),
    ],
)
def test_a_models_own_address_and_key(settings, host, secrets):
    found = reach(f"""
        model own {{ name = "openai/x"; {settings} }}
        flow main() -> str {{ return ask("Hi", model=own) }}
    """)
    assert ([*found.routes["host"]], [*found.routes["secret"]]) == ([host], secrets)
    assert "hunter2" not in repr(found)


def test_every_model_of_a_chain_counts():
    found = reach("""
        model pool { round_robin = ["ollama/a", "groq/b"]; fallback = ["mistral/c"] }
        flow main() -> str { return ask("Hi", model=pool) }
    """)
    assert [*found.routes["host"]] == ["localhost:11434", "api.groq.com", "api.mistral.ai"]


def test_the_hosts_and_secrets_of_tools_and_indexes():
    found = reach("""
        from std import calculator, scrape_page
        tool bound()
        tool status() -> Any { http = "GET https://status.test/now"; credentials = ["TOKEN"] }
        index notes { embedder = "mistral/embed"; qdrant = "https://q.test"; qdrant_key_env = "Q" }
        agent reader { model = "ollama/a"; tools = [calculator, scrape_page]; knowledge = [notes] }
        flow main() { bound(); status(); reader("Go") }
    """)
    users = {
        kind: {name: routes[0].through for name, routes in found.routes[kind].items()}
        for kind in ("host", "secret")
    }
    assert users["host"] == {
        "unknown": "bound",
        "status.test": "status",
        "any host": "scrape_page",
        "api.mistral.ai": "mistral/embed",
        "q.test": "notes",
        "localhost:11434": "ollama/a",
    }
    assert users["secret"].items() >= {"TOKEN": "status", "Q": "notes"}.items()


@pytest.mark.parametrize(
    ("body", "kind", "always"),
    [
        ('approve("Ok?")', "approve", True),
        ('if n > 1 { approve("Ok?") }', "approve", False),
        ('if n > 1 { return }\napprove("Ok?")', "approve", False),
        ('assert n > 1\ninput("Why?")', "input", True),
        ('for i in range(n) { approve("{i}?") }', "approve", False),
        ('r = map i in range(n) { yield approve("{i}?") }', "approve", False),
        ('parallel { pay(n); approve("Ok?") }', "approve", True),
        ('try { pay(n); approve("Ok?") } catch { pay(0) }', "approve", False),
        ("pay(n) with approve=True", "call", True),
        ("pay(n) with approve=n > 1", "call", False),
        ("pay(n) with review=True", "review", True),
        ("pay(n) with once=True", "once", False),
    ],
)
def test_where_people_are_asked(body, kind, always):
    [asked] = reach(f"tool pay(n: int)\nflow main(n: int) {{\n{body}\n}}").questions
    assert (asked.kind, asked.always) == (kind, always)
    assert asked.position.line == 3 + body.count("\n")


def test_an_mcp_servers_host_is_shown_without_its_login():
    module = flowc.loads("tool find()\nflow main() { find() }").ir
    server = Server(name="wiki", url="https://me:hunter2@wiki.test/mcp?key=hunter2")
    served = module.tools["find"].but(mcp=Mcp(server=server, name="find"))
    found = reach_of(module.but(tools={"find": served}), "main", None, {})
    assert [*found.routes["host"]] == ["wiki.test"]
