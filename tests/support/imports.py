"""Importing users as a team does."""

import json

from tests.support.responses import ok

OLD, NEWER = "2026-01-01T00:00:00Z", "2026-06-01T00:00:00Z"
ANN = {
    "userId": "ann",
    "name": "Änn",
    "email": "ann@example.com",
    "phone": "+1 202 555 0111",
    "language": "pt_br",
    "timeZone": "Europe/Lisbon",
    "data": {"plan": "pro"},
    "devices": [{"platform": "android", "token": "anns-phone", "lastSeenAt": OLD}],
    "preferences": {"channels": {"sms": False}, "quietHours": {"start": "22:00", "end": "07:00"}},
    "suppressions": [
        {"channel": "email", "address": "Ann@example.com", "reason": "unsubscribed", "category": "offers"}
    ],
}


def lines(*items):
    return "".join(
        (each if isinstance(each, str) else json.dumps(each, ensure_ascii=False)) + "\n" for each in items
    )


def start(shop, file):
    return ok(shop.api.post("/v1/imports", content=file), 202)["importId"]


def view(shop, import_id):
    return ok(shop.api.get(f"/v1/imports/{import_id}"))


def imported(shop, *items, file=None):
    import_id = start(shop, file or lines(*items))
    shop.advance(0)
    return view(shop, import_id)


def held(shop, user_id):
    return ok(shop.api.get(f"/v1/users/{user_id}/export"))["user"]


def tokens(shop, user_id):
    return sorted(device["token"] for device in held(shop, user_id)["devices"])
