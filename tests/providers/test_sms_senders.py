"""A type's own sender and India's registration ids, as they reach the wire."""

import pytest

from tests.support.aws_sms_fake import FakeAwsSms
from tests.support.http_fakes import FakeTwilio
from tests.support.projects import shop_file, simple_type
from tests.support.responses import ok

INDIA = {"phone": "+919812345678"}
REGISTERED = {
    "types/login.code.toml": None,
    "types/order.shipped.toml": None,
    **simple_type(
        "otp",
        "urgent",
        "sms",
        rest='india_template_id = "1107001"\nfrom = { aws_sms = "SHOPIN" }\n'
        '[content.hi.sms]\nbody = "नमस्ते"\nindia_template_id = "1107002"',
    ),
}
BRANDED = simple_type("branded", "urgent", "sms", rest='from = "SHOP"')


def test_indias_ids_follow_the_language_and_go_to_india_alone(live_shop):
    settings = {"from": "+12025550101", "india_entity_id": "1101009"}
    shop = live_shop("aws_sms", aws := FakeAwsSms(), settings=settings, files=REGISTERED)
    for fields in ({"to": INDIA, "language": "hi-IN"}, {"to": INDIA, "language": "ta"}, {}):
        shop.send("otp", **fields)
        shop.advance(0)
    assert [
        (each["OriginationIdentity"], each.get("DestinationCountryParameters")) for each in aws.accepted
    ] == [
        ("+12025550101", {"IN_ENTITY_ID": "1101009", "IN_TEMPLATE_ID": "1107002"}),
        ("SHOPIN", {"IN_ENTITY_ID": "1101009", "IN_TEMPLATE_ID": "1107001"}),
        ("SHOPIN", None),
    ]
    refused = shop.publish({"types/login.code.toml": shop_file("types/login.code.toml")})
    assert "content.en.sms.india_template_id: is required" in ok(refused, 422)["detail"]


def test_twilio_sends_from_the_types_own_sender(live_shop):
    shop = live_shop("twilio", twilio := FakeTwilio(), FakeTwilio.TOKEN, files=BRANDED)
    shop.send("branded")
    shop.advance(0)
    assert twilio.accepted[0]["From"] == "SHOP"


@pytest.mark.parametrize("kind", ["twilio", "aws_sms"])
def test_one_types_unknown_sender_does_not_stop_the_others(live_shop, kind):
    if kind == "twilio":
        shop = live_shop(kind, fake := FakeTwilio(), FakeTwilio.TOKEN, files=BRANDED)
        fake.script.append(fake.error(400, 21606))
    else:
        shop = live_shop(kind, fake := FakeAwsSms(), settings={"from": "+12025550101"}, files=BRANDED)
        fake.script.append(fake.error("ResourceNotFoundException"))
    branded = shop.send("branded")
    shop.advance(0)
    assert shop.delivery(branded)["reason"] == "misconfigured"
    assert {each["breaker"] for each in ok(shop.api.get("/v1/providers"))["items"]} == {"closed"}
