"""What an import of users writes, and what it leaves alone."""

import boto3
import pytest

from tests.support.audiences import stored_prefixes, upload
from tests.support.imports import ANN, NEWER, OLD, held, imported, lines, start, tokens, view
from tests.support.responses import ok, problem


def test_an_uploaded_user_arrives_whole_and_their_unsubscribe_holds(shop):
    made = ok(shop.api.post("/v1/imports", json={"upload": True}, headers={"Idempotency-Key": "k"}), 202)
    assert view(shop, made["importId"])["status"] == "uploading"
    stranger = {"channel": "sms", "address": "+12025550199", "reason": "unsubscribed", "stop": True}
    upload(shop, made["uploadUrl"], lines(ANN, {"suppressions": [stranger]}).encode())
    shop.advance(5)
    job = view(shop, made["importId"])
    assert (job["status"], job["percent"], job["size"], job["errors"]) == ("ready", 100, 2, [])
    assert job["counts"] == {"users": 1, "devices": 1, "suppressions": 2, "kept": 0, "erased": 0}
    assert ok(shop.api.get("/v1/users/ann")) == {
        **{name: ANN[name] for name in ("userId", "name", "email", "timeZone", "data")},
        "phone": "+12025550111",
        "language": "pt-BR",
    }
    assert stored_prefixes(shop) == set()
    again = shop.api.post("/v1/imports", json={"upload": True}, headers={"Idempotency-Key": "k"})
    assert ok(again, 202)["importId"] == made["importId"]
    problem(shop.api.get(f"/v1/audiences/{made['importId']}"), 404)

    ok(shop.api.patch("/v1/users/ann", json={"email": "ann@new.example"}))
    offer = shop.send("offer.weekly", userId="ann")
    code = shop.send("login.code", userId="nobody", to={"phone": "+12025550199"})
    shop.send("order.shipped", userId="ann")
    shop.advance(5)
    assert (shop.outcome(offer)[1], shop.outcome(code)[1]) == ("unsubscribed", "address_suppressed")
    assert sorted(message["to"] for message in shop.outbox()) == ["ann@new.example", "anns-phone"]


def test_bad_lines_are_told_by_number_without_their_values_and_the_rest_are_in(shop):
    secret = "zelda@quux"
    bad = {
        f'{{"userId": "{secret}",': "the line is not JSON",
        '{"userId": "a"}{"userId": "b"}': "put each user on a line",
        f'["{secret}"]': "must be a JSON object",
        f'{{"{secret}": 1, "{secret}": 2}}': "a field appears twice",
        f'{{"userId": "a", "{secret}": 1}}': "?: unknown field",
        f'{{"userId": "a", "email": "{secret}ü!.x"}}': "email: is not an email address",
        f'{{"name": "{secret}"}}': "userId: is required",
        '{"userId": "a", "data": {"zelda": "\\ud800"}}': "data: holds half",
        '{"userId": "a", "timezone": "UTC"}': "did you mean 'timeZone'",
        '{"userId": "a", "updatedAt": "2031-01-01T00:00:00Z"}': "updatedAt: is in the future",
        '{"userId": "a", "devices": [{"platform": "ios"}]}': "devices.0.token: is required",
        '{"userId": "a", "preferences": {"categories": {"ofers": {"all": false}}}}': "did you mean 'offers'",
        '{"suppressions": [{"channel": "email", "reason": "bounced"}]}': "0.address: is required",
        '{"suppressions": [{"channel": "push", "address": "zelda", "reason": "bounced"}]}': "cannot be",
    }
    job = imported(shop, {"userId": 7}, "", *bad, {"userId": "last"})
    assert (job["status"], job["size"], job["invalid"]) == ("ready", 2, len(bad))
    for row, (error, expected) in enumerate(zip(job["errors"], bad.values(), strict=True), 3):
        assert (error["row"], expected in error["detail"]) == (row, True), error
    assert "zelda" not in str([job, shop.items()])
    assert [shop.api.get(f"/v1/users/{each}").status_code for each in ("7", "a", "last")] == [200, 404, 200]
    assert imported(shop, '{"userId": ""}')["status"] == "failed"
    assert stored_prefixes(shop) == set()


def test_files_as_they_are_saved_read_alike_or_say_why_not(shop):
    forms = {
        "bom": lambda text: text.encode("utf-8-sig"),
        "utf16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        "western": lambda text: text.encode("cp1252"),
        "fenced": lambda text: f"```json\n{text}```".encode(),
        "csv": lambda _: b"User ID;Name;Plan Name\r\ncsv;Ren\xe9e;pro\r\n",
    }
    for user, saved in forms.items():
        job = imported(
            shop, file=saved(lines({"userId": user, "name": "Renée", "data": {"Plan Name": "pro"}}))
        )
        line = held(shop, user)
        assert (job["invalid"], line["name"], line["data"]) == (0, "Renée", {"Plan Name": "pro"})
    for file, cause in {
        '[{"userId": "a"}]': "JSON array",
        '{\n  "userId": "a"\n}': "spread over lines",
        "": "empty",
        "id,name\n1,a": "no column is headed userId",
        "userId,Opted Out\na,yes": "column 2 seems to hold consent",
    }.items():
        assert cause in problem(shop.api.post("/v1/imports", content=file), 422, "invalid_file")["detail"]


def test_a_field_is_replaced_only_by_a_line_that_is_newer(shop):
    imported(shop, {**ANN, "updatedAt": OLD})
    imported(shop, {"userId": "ann", "name": "Newer", "updatedAt": NEWER})
    ok(shop.api.patch("/v1/users/ann", json={"email": "ann@new.example", "phone": None}))
    shop.advance(60)
    for dated in ({}, {"updatedAt": "2026-03-01 00:00:00.5+00"}):
        assert imported(shop, {**ANN, **dated})["counts"]["kept"] == 1
        assert [held(shop, "ann")[f] for f in ("name", "email", "phone")] == [
            "Newer",
            "ann@new.example",
            None,
        ]
    imported(shop, {"userId": "ann", "email": "ann@last.example", "updatedAt": "2027-03-01 14:30:40+0530"})
    assert [held(shop, "ann")[f] for f in ("name", "email")] == ["Newer", "ann@last.example"]


def test_undated_lines_fill_gaps_and_mend_each_other_but_lose_to_the_api(shop):
    shop.device("early", "ann", timeZone="Asia/Tokyo")
    imported(shop, ANN, {"userId": "mira", "name": "Other", "language": "pt"})
    job = imported(shop, {"userId": "ann", "name": "Typo"}, {"userId": "ann", "name": "Mended"})
    assert (job["size"], job["duplicates"]) == (1, 1)
    ann, mira = held(shop, "ann"), held(shop, "mira")
    assert (ann["name"], ann["email"], ann["timeZone"]) == ("Mended", "ann@example.com", "Asia/Tokyo")
    assert (mira["name"], mira["language"]) == ("Mira", "pt")

    import_id = start(shop, lines({"userId": "mira", "name": "Late", "updatedAt": "2027-03-01T09:03:00Z"}))
    shop.user(name="Meanwhile")
    shop.advance(0)
    assert (view(shop, import_id)["counts"]["kept"], held(shop, "mira")["name"]) == (1, "Meanwhile")


@pytest.mark.parametrize("missing", ["ch", "ch, up"])
@pytest.mark.slow
def test_a_profile_without_change_times_counts_as_changed_throughout(shop, missing):
    ok(shop.api.patch("/v1/users/mira", json={"phone": None}))
    key = {"pk": {"S": "U#mira"}, "sk": {"S": "A#profile"}}
    boto3.client("dynamodb").update_item(TableName=shop.table, Key=key, UpdateExpression=f"REMOVE {missing}")
    imported(shop, {**ANN, "userId": "mira", "updatedAt": NEWER})
    mira = held(shop, "mira")
    assert (mira["name"], mira["phone"], mira["preferences"]["channels"]) == ("Mira", None, {"sms": False})


def test_no_line_undoes_an_opt_out_or_a_newer_opt_in_or_lifts_a_suppression(shop):
    shop.prefer(channels={"email": False, "push": True}, categories={"orders": {"all": False}})
    bounce = {"channel": "sms", "address": "+12025550143", "reason": "bounced"}
    first = ok(shop.api.post("/v1/suppressions", json=bounce), 201)
    imported(shop, {"userId": "mira", "preferences": {"channels": {"push": False, "inbox": False}}})
    shop.advance(60)
    wishes = {
        "channels": {"email": True},
        "categories": {"orders": {"sms": True}, "offers": {"all": True}, "beta": {"sms": True}},
        "types": {"order.shipped": {"push": True}},
    }
    newest = {"userId": "mira", "updatedAt": "2027-03-01T09:01:00Z"}
    imported(shop, {**newest, "preferences": wishes, "suppressions": []}, {"suppressions": [bounce]})
    assert held(shop, "mira")["preferences"] == {
        "channels": {"email": False, "push": True, "inbox": False},
        "categories": {"orders": {"all": False}, "beta": {"sms": True}},
        "types": {},
        "quietHours": None,
    }
    assert shop.suppressions() == [first]


def test_a_token_stays_with_whoever_had_it_last_and_a_sign_out_holds(shop):
    def owning(user, *names, **seen):
        return {"userId": user, "devices": [{"platform": "ios", "token": name, **seen} for name in names]}

    shop.device("miras")
    file = (owning("bo", "shared", lastSeenAt=NEWER), owning("zed", "shared", "miras", "out", lastSeenAt=OLD))
    imported(shop, *file)
    [out] = ok(shop.api.get("/v1/users/zed/devices"))["items"]
    ok(shop.api.delete(f"/v1/devices/{out['deviceId']}"), 204)
    imported(shop, *file, owning("zoe", "shared", "miras", "out"))
    assert [tokens(shop, each) for each in ("mira", "bo", "zed", "zoe")] == [["miras"], ["shared"], [], []]


@pytest.mark.slow
def test_imported_devices_never_push_out_one_that_is_in_use(shop):
    shop.device("in-use")
    imported(shop, {"userId": "mira", "devices": [{"platform": "ios", "token": f"t{n}"} for n in range(30)]})
    assert (len(tokens(shop, "mira")), tokens(shop, "mira")[0]) == (25, "in-use")


def test_an_erased_user_comes_back_only_by_a_line_dated_after_the_erasure(shop):
    import_id = start(shop, lines({**ANN, "updatedAt": "2027-03-01T09:01:00Z"}))
    ok(shop.api.delete("/v1/users/ann"), 202)
    shop.advance(60)
    for job in (view(shop, import_id), imported(shop, ANN)):
        assert (job["counts"]["erased"], job["counts"]["users"]) == (1, 0)
    problem(shop.api.get("/v1/users/ann"), 404)
    imported(shop, {"userId": "ann", "email": ANN["email"], "updatedAt": "2027-03-01T09:01:00Z"})
    imported(shop, ANN)
    assert (held(shop, "ann")["name"], len(shop.suppressions("ann"))) == (None, 1)


@pytest.mark.parametrize("dies", [False, True])
@pytest.mark.slow
def test_a_user_who_is_erased_while_being_written_is_taken_back(shop, aws, dies):
    def erasing_first(operation, params, real):
        if operation == "PutItem" and "U#ann" in str(params):
            aws.alter = lambda _, given, call: call(given)
            ok(shop.api.delete("/v1/users/ann"), 202)
        return real(params)

    aws.alter = erasing_first
    aws.fail("TransactWriteItems", after=True, crash=True, times=dies)
    import_id = start(shop, lines(ANN))
    shop.advance(300)
    assert view(shop, import_id)["counts"]["erased"] == 1
    assert not any(detail in str(shop.items()) for detail in ("U#ann", "anns-phone", "ann@"))
