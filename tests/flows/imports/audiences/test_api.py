"""Audiences through the HTTP API."""

from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support.audiences import counts, imported, people, post, stored_prefixes, upload, view
from tests.support.projects import shop_file
from tests.support.responses import ok, problem
from tidings.domain.audiences import Recipient
from tidings.features.imports import job


def test_a_csv_from_excel_is_imported_and_changes_no_user(shop):
    ok(shop.publish({"catalog.toml": 'phone_region = "IN"\n' + shop_file("catalog.toml")}))
    before = ok(shop.api.get("/v1/users/mira"))
    rows = [
        "User ID;E-mail;Phone;Language;Time Zone;Coupon Code",
        "mira;old@example.com;098123 45678;pt_br;Asia/Kolkata;A-1",
        "tom;;;;;first",
        "tom;;;;;second",
        "ann;;9.19812E+11;;;",
    ]
    audience = imported(shop, "\r\n".join(rows).encode("utf-8-sig"))
    assert counts(audience) == ("ready", 2, 1, 1)
    assert ([error["row"] for error in audience["errors"]], audience["columns"]) == ([5], ["couponcode"])
    assert sorted(people(shop, audience), key=lambda each: each.user_id) == [
        Recipient(
            "mira", "old@example.com", "+919812345678", None, "pt-BR", "Asia/Kolkata", {"couponcode": "A-1"}
        ),
        Recipient("tom", cells={"couponcode": "first"}),
    ]
    assert (ok(shop.api.get("/v1/users/mira")), shop.api.get("/v1/users/tom").status_code) == (before, 404)
    assert stored_prefixes(shop) == {"audiences"}


def test_listed_ids_are_taken_as_they_are_and_bad_ones_reported_by_position(shop):
    audience = imported(shop, {"userIds": ["007", 7, "7", "1.0", "a\nb", None, True, {"id": 1}]})
    assert counts(audience) == ("ready", 3, 1, 4)
    assert [error["row"] for error in audience["errors"]] == [5, 6, 7, 8]
    assert {each.user_id for each in people(shop, audience)} == {"007", "7", "1.0"}


def test_the_content_decides_whatever_the_content_type_says(shop):
    form = "application/x-www-form-urlencoded"
    for body in ("userId\nmira\n".encode("utf-16"), '{"userIds": ["mira"]}', "[Draft]\nuserId\nmira"):
        assert counts(imported(shop, body, content_type=form)) == ("ready", 1, 0, 0)


def test_a_body_that_is_no_audience_is_refused_with_the_cause_and_spends_no_key(shop):
    for body, status, cause in [
        ("", 422, "empty"),
        ("email\nmira@example.com\n", 422, "no column is headed userId"),
        ("userIdmiratom", 422, "--data-binary"),
        ('--x\r\nContent-Disposition: form-data; name="f"\r\n\r\nuserId\r\nmira\r\n--x--', 422, "multipart"),
        (["mira"], 422, '{"userIds"'),
        ({}, 422, "either userIds or"),
        ({"userIds": ["mira"], "upload": True}, 422, "either userIds or"),
        ({"userIds": []}, 422, "is empty"),
        ({"userIds": "mira"}, 422, "must be a list"),
        ({"userIDs": ["mira"]}, 422, "did you mean 'userIds'"),
        ('{"userIds": ["mira",]}', 400, "remove the comma"),
        ("userId\n" + "x\n" * 2_100_000, 413, "limit"),
    ]:
        assert cause in problem(post(shop, body, key="k"), status)["detail"]
    assert stored_prefixes(shop) == set()
    assert post(shop, "userId\nmira", key="k").status_code == 202


@pytest.mark.parametrize(
    ("body", "reason", "invalid"),
    [("userId\n\n", "no rows", 0), ("userId\n" + "a b\n" * 150, "no row is valid", 150)],
    ids=["no rows", "only bad rows"],
)
def test_an_audience_of_nobody_fails_with_a_reason(shop, body, reason, invalid):
    audience = imported(shop, body)
    assert (counts(audience), reason in audience["reason"]) == (("failed", 0, 0, invalid), True)
    assert (len(audience["errors"]), stored_prefixes(shop)) == (100 if invalid else 1, set())


def test_too_many_rows_fail(shop, monkeypatch):
    monkeypatch.setattr(job, "MAX_ROWS", 2)
    assert imported(shop, "userId\na\n\nb\n")["status"] == "ready"
    assert "more than 2 rows" in imported(shop, "userId\na\nb\nc\n")["reason"]


def test_a_repeated_key_gives_the_first_audience_and_refuses_another_body(shop):
    first = imported(shop, "userId\nmira", key="k")
    again = post(shop, "userId\nmira", key="k")
    assert (ok(again, 202)["audienceId"], again.headers["Idempotent-Replayed"]) == (
        first["audienceId"],
        "true",
    )
    problem(post(shop, "userId\ntom", key="k"), 422, "idempotency_key_reused")
    shop.advance(0)
    assert (view(shop, first["audienceId"]), stored_prefixes(shop)) == (first, {"audiences"})
    other = post(shop, "userId\ntom", key="k", client=shop.key("other", "campaigns"))
    assert ok(other, 202)["audienceId"] != first["audienceId"]


def test_the_read_scope_only_reads_and_the_send_scope_does_neither(shop):
    path = "/v1/audiences/" + ok(post(shop, {"upload": True}), 202)["audienceId"]
    reader, sender = shop.key("reader", "read"), shop.key("sender", "send")
    answers = [
        reader.get(path),
        post(shop, "userId\na", client=reader),
        sender.get(path),
        reader.get(path + "x"),
    ]
    assert [answer.status_code for answer in answers] == [200, 403, 403, 404]


def test_an_upload_url_is_a_version_4_signature_of_the_host_alone(shop):
    query = parse_qs(urlsplit(shop.sandbox.deployment.objects._presigned_put("uploads/a")).query)
    signed = [query[f"X-Amz-{name}"] for name in ("Algorithm", "SignedHeaders", "Expires")]
    assert (signed, "checksum" in str(query).lower()) == ([["AWS4-HMAC-SHA256"], ["host"], ["3600"]], False)


@pytest.mark.parametrize(("asks", "seconds"), [(True, 0), (False, 60)])
def test_an_upload_is_found_at_once_when_asked_after_and_soon_otherwise(shop, asks, seconds):
    created = ok(post(shop, {"upload": True}), 202)
    shop.advance(30)
    upload(shop, created["uploadUrl"], b"userId\nmira\n")
    if asks:
        assert view(shop, created["audienceId"])["status"] == "uploading"
    shop.advance(seconds)
    assert counts(view(shop, created["audienceId"])) == ("ready", 1, 0, 0)


def test_an_upload_that_never_comes_fails_and_leaves_no_task(shop):
    audience_id = ok(post(shop, {"upload": True}), 202)["audienceId"]
    shop.advance(3700, skip=True)
    assert view(shop, audience_id)["status"] == "uploading"
    shop.advance(3600, skip=True)
    assert "no file was uploaded" in view(shop, audience_id)["reason"]
    assert not [item for item in shop.items() if item["pk"]["S"].startswith("TASK#")]


def test_an_empty_upload_fails(shop):
    created = ok(post(shop, {"upload": True}), 202)
    upload(shop, created["uploadUrl"], b"")
    shop.advance(0)
    assert view(shop, created["audienceId"])["reason"] == "the file is empty"


def test_an_audience_is_gone_when_its_files_may_be(shop):
    audience = imported(shop, {"userIds": ["mira"]})
    shop.advance(60 * 86400, skip=True)
    problem(shop.api.get(f"/v1/audiences/{audience['audienceId']}"), 404, "unknown_audience")
