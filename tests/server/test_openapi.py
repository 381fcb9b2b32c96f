"""Requests made from the OpenAPI description get the answers that it describes."""

import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from tests.server.served import TOKEN

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


def test_every_operation_answers_as_described(api):
    finished, waiting = api.start("echo", {"n": 1}), api.start("gate", {"n": 1})
    api.when(finished, "completed")
    schema = schemathesis.openapi.from_dict(api.get("openapi.json").json())
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) >= 14
    for operation in operations:
        # The stream of a waiting run would never end.
        runs = [finished] if operation.path.endswith("events") else [finished, waiting]
        exercise(operation, runs, str(api.base_url))


def exercise(operation, runs, url):
    @seed(9)
    @settings(
        max_examples=6,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(operation.as_strategy(), st.sampled_from([*runs, None]))
    def check(case, run):
        if run and "id" in (case.path_parameters or {}):
            case.path_parameters["id"] = run
        headers = {"Authorization": f"Bearer {TOKEN}"}
        case.call_and_validate(base_url=url, headers=headers, checks=CHECKS)

    check()
