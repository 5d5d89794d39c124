import json

import httpx
import pytest

from tests.deployed.steps import ended, send
from tests.support.harness import MIRA
from tests.support.responses import ok
from tests.support.tools import eventually

pytestmark = [pytest.mark.xdist_group("deployed"), pytest.mark.slow]


def test_a_second_stage_stands_beside_the_first_and_reaches_nobody(deployed, api, undo):
    deployed.aws("events").create_event_bus(Name="staging")
    made = json.loads(
        deployed.tidings("deploy", "--stage", "staging", "--yes", "--json", "-c", "emulator=true").stdout
    )
    headers = {"Host": httpx.URL(made["url"]).netloc.decode(), "Authorization": f"Bearer {made['key']}"}
    staging = undo.enter_context(httpx.Client(base_url=deployed.endpoint, headers=headers, timeout=60))
    stacks = deployed.aws("cloudformation").describe_stacks()["Stacks"]
    assert {"shop", "shop-staging"} <= {stack["StackName"] for stack in stacks}
    ok(staging.get("/v1/users/mira"), 404)
    ok(api.get("/v1/keys", headers={"Authorization": headers["Authorization"]}), 401)

    ok(staging.put("/v1/users/mira", json=MIRA))
    texts, code = len(deployed.twilio.requests), {"code": "482913"}
    assert ended(staging, send(staging, "login.code", params=code))["reason"] == "not_allowed"
    assert (
        ended(staging, send(staging, "login.code", params=code, to={"phone": "+12025550199"}))["status"]
        == "sent"
    )
    for query in ({}, {"userId": "mira"}):
        [kept] = ok(staging.get("/v1/captured", params=query))["items"]
        assert (kept["to"], kept["content"]["body"]) == ("+12025550199", "Your code is ******.")
    assert (len(deployed.twilio.requests), ok(api.get("/v1/captured"))["items"]) == (texts, [])
    assert ended(api, send(api, "offer.weekly"))["status"] == "sent"

    ok(staging.delete("/v1/users/mira"), 202)
    eventually(lambda: ok(staging.get("/v1/captured"))["items"] == [])
