import httpx
import pytest

from tests.deployed.steps import output
from tests.support.responses import ok
from tests.support.tools import eventually

pytestmark = pytest.mark.xdist_group("deployed")


def test_an_uploaded_audience_is_imported_and_its_campaign_paused_resumed_and_completed(deployed, api):
    made = ok(api.post("/v1/audiences", json={"upload": True}, params={"encoding": "cp1250"}), 202)
    rows = "userId,email,name\n" + "".join(f"c{n},c{n}@example.com,Šťastný\n" for n in (1, 2, 2, 3))
    assert httpx.put(made["uploadUrl"], content=rows.encode("cp1250"), trust_env=False).status_code == 200
    assert eventually(lambda: ok(api.get(f"/v1/audiences/{made['audienceId']}"))["size"]) == 3
    audience = ok(api.get(f"/v1/audiences/{made['audienceId']}"))
    assert (audience["encoding"], audience["warnings"]) == ("windows-1250", [])

    body = {"audienceId": made["audienceId"], "type": "offer.weekly", "paceSeconds": 3}
    path = f"/v1/campaigns/{ok(api.post('/v1/campaigns', json=body), 202)['campaignId']}"
    assert [ok(api.post(f"{path}/{action}"))["status"] for action in ("pause", "resume")] == [
        "paused",
        "running",
    ]
    eventually(lambda: ok(api.get(path))["status"] == "completed")
    assert ok(api.get("/v1/campaigns"))["items"][0]["counts"] == {"sent": 3}
    stored = deployed.aws("dynamodb").scan
    assert eventually(lambda: '"Completed"' in str(stored(TableName=output(deployed, "TableName"))["Items"]))
