import pytest

from tests.deployed.steps import ended, send
from tests.support.responses import ok
from tests.support.tools import eventually

pytestmark = pytest.mark.xdist_group("deployed")


def test_the_console_and_what_it_reads_are_served_by_the_deployed_functions(api):
    ended(api, send(api, "invoice.due", channels=["email"]))
    assert [api.get(path).status_code for path in ("/console", "/console/main.js")] == [200, 200]
    assert len(ok(api.get("/v1/lanes"))["items"]) == 12
    assert [each["name"] for each in ok(api.get("/v1/providers"))["items"]] == ["ses", "twilio", "fcm"]
    assert eventually(
        lambda: any(
            row["type"] == "invoice.due" and row["sent"] for row in ok(api.get("/v1/statistics"))["items"]
        )
    )
