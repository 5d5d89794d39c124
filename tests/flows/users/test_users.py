from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from tests.support.harness import MIRA
from tests.support.projects import shop_file
from tests.support.responses import ok, problem


def test_put_replaces_the_profile_and_leaves_preferences_and_devices(shop):
    shop.prefer(channels={"sms": False})
    shop.device("phone")
    replaced = ok(shop.api.put("/v1/users/mira", json={"name": "M", "timeZone": "Asia/Calcutta"}))

    blank = {"email": None, "phone": None, "language": None, "data": {}}
    assert replaced == {"userId": "mira", "name": "M", "timeZone": "Asia/Calcutta", **blank}
    assert ok(shop.api.get("/v1/users/mira")) == ok(shop.api.put("/v1/users/mira", json=replaced)) == replaced
    assert ok(shop.api.get("/v1/users/mira/preferences"))["channels"] == {"sms": False}
    assert len(ok(shop.api.get("/v1/users/mira/devices"))["items"]) == 1


def test_patch_is_a_json_merge_patch(shop):
    shop.user(data={"plan": {"name": "pro", "seats": 3}, "old": 1, "flag": 1})
    patch = {"phone": None, "language": "pt_br", "data": {"plan": {"seats": 4.5}, "old": None, "": [None]}}
    ok(shop.api.patch("/v1/users/mira", json=patch))
    ok(shop.api.patch("/v1/users/mira", json={"data": {"flag": True}}))

    user = ok(shop.api.get("/v1/users/mira"))
    assert (user["email"], user["phone"], user["language"]) == (MIRA["email"], None, "pt-BR")
    assert user["data"] == {"plan": {"name": "pro", "seats": 4.5}, "": [None], "flag": True}
    assert user["data"]["flag"] is True
    assert ok(shop.api.patch("/v1/users/mira", json={"data": None}))["data"] == {}


def test_patches_cannot_grow_data_past_its_limit(shop):
    ok(shop.api.patch("/v1/users/mira", json={"data": {"a": "x" * 9000}}))
    assert (
        "data" in problem(shop.api.patch("/v1/users/mira", json={"data": {"b": "x" * 9000}}), 422)["detail"]
    )


def test_twenty_parallel_first_writes_lose_no_field(shop):
    patches = [{"name": "Tom"}, {"email": "tom@example.com"}, *({"data": {f"k{n}": n}} for n in range(18))]
    with ThreadPoolExecutor(20) as pool:
        for reply in pool.map(lambda patch: shop.api.patch("/v1/users/tom", json=patch), patches):
            ok(reply)
    tom = ok(shop.api.get("/v1/users/tom"))
    assert (tom["name"], tom["email"], tom["data"]) == (
        "Tom",
        "tom@example.com",
        {f"k{n}": n for n in range(18)},
    )


def test_any_printable_id_works_in_a_path_and_in_a_body(shop):
    for user_id in ["auth0|42", "a+b@c.example", "007", 'q"\\`{}<>^[]', "x" * 128]:
        path = f"/v1/users/{quote(user_id, safe='')}"
        assert ok(shop.api.put(path, json=MIRA))["userId"] == user_id
        sent = shop.send("offer.weekly", userId=user_id)
        assert [item["notificationId"] for item in ok(shop.api.get(f"{path}/notifications"))["items"]] == [
            sent
        ]


@pytest.mark.parametrize(
    ("region", "numbers"),
    [
        (
            None,
            {"+1 (202) 555-0143": "+12025550143", "0044 20 7946 0018": "+442079460018", "2025550143": None},
        ),
        ("US", {"2025550143": "+12025550143", "0044 20 7946 0018": "+442079460018", "555-0143": None}),
        ("IN", {"098120 00000": "+919812000000", "9.19812E+11": None, "+1 202 555 0143 x12": None}),
    ],
)
def test_phone_numbers_become_e164_and_are_never_guessed(open_shop, region, numbers):
    shop = open_shop(
        {"catalog.toml": f'phone_region = "{region}"\n' + shop_file("catalog.toml")} if region else {}
    )
    for typed, stored in numbers.items():
        reply = shop.api.patch("/v1/users/mira", json={"phone": typed})
        if stored:
            assert ok(reply)["phone"] == stored
        else:
            assert problem(reply, 422)["errors"][0]["field"] == "phone"


def test_two_patches_of_preferences_both_hold(shop):
    shop.prefer(channels={"email": False})
    shop.prefer(channels={"push": False}, categories={"offers": {"sms": False}})
    assert shop.prefer(categories={"offers": {"sms": None}}) == {
        "channels": {"email": False, "push": False},
        "categories": {},
        "types": {},
        "quietHours": None,
        "timeZone": None,
        "language": None,
    }


def test_put_replaces_preferences_but_keeps_the_zone_and_language_left_out(shop):
    shop.prefer(channels={"email": False}, timeZone="Europe/Paris", language="fr")
    after = ok(shop.api.put("/v1/users/mira/preferences", json={"channels": {"sms": False}}))
    assert (after["channels"], after["timeZone"], after["language"]) == ({"sms": False}, "Europe/Paris", "fr")
    assert ok(shop.api.get("/v1/users/mira"))["timeZone"] == "Europe/Paris"


def test_an_opt_out_that_comes_before_the_profile_holds(shop):
    shop.prefer("tom", channels={"email": False})
    shop.user("tom")
    assert shop.outcome(shop.send("offer.weekly", userId="tom")) == ("suppressed", "opted_out", 0)


def test_a_preference_for_a_type_that_was_dropped_does_not_block_other_changes(shop):
    stored = shop.prefer(types={"beta.news": {"all": False}})
    ok(shop.publish({"types/beta.news.toml": None}))
    assert ok(shop.api.put("/v1/users/mira/preferences", json=stored)) == stored
