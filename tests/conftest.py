"""Rules for the whole suite."""

import os
import sys

import pytest

from tests.support.services import own_postgres, postgres_url, temporal_address  # noqa: F401

SETTINGS = (
    *("FLOWC_", "OPENAI_", "AZURE_", "ANTHROPIC_", "GOOGLE_", "GEMINI_", "OLLAMA_", "MISTRAL_"),
    *("GROQ_", "OPENROUTER_", "DEEPSEEK_", "VLLM_", "TAVILY_", "SERPAPI_", "OTEL_"),
)
KEPT = ("FLOWC_TEST_", "FLOWC_SOAK")


def pytest_configure(config):
    config.addinivalue_line("markers", "installs: builds flowc and installs it, which is slow")
    # Before anything is collected, so that no test can reach a developer's provider or store.
    for name in list(os.environ):
        if name.startswith(SETTINGS) and not name.startswith(KEPT):
            del os.environ[name]
    # That plugin takes seconds to load, in each pytest that a test starts.
    os.environ["PYTEST_ADDOPTS"] = "-p no:schemathesis"


@pytest.fixture(autouse=True, scope="module")
def forget_temporary_modules(tmp_path_factory):
    """Or a `shop.py` that one file's tests wrote would take that name from the next file's."""
    yield
    temporary = str(tmp_path_factory.getbasetemp())
    sys.path[:] = [folder for folder in sys.path if not folder.startswith(temporary)]
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(temporary):
            del sys.modules[name]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return forbid_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return forbid_skip_in_ci((yield))


def forbid_skip_in_ci(report):
    """CI provides all that the tests need, so a skip there means that something went untested."""
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        *_, reason = report.longrepr
        report.outcome, report.longrepr = "failed", f"CI allows no skips. {reason}"
    return report
