import pytest

from tests.support.harness import seconds
from tests.support.projects import backup_config, simple_type
from tests.support.responses import ok, problem

INDIA, US, JAMAICA, UK = "+919812345678", "+12025550143", "+18765550123", "+447700900123"
OWN = simple_type("own", "normal", "sms", 'providers = { sms = ["aws"] }')


def routed(table, **settings):
    return {"tidings.toml": backup_config(**settings)["tidings.toml"] + table}


def providers_used(shop, type_name, *numbers):
    sent = [shop.send(type_name, to={"phone": number}) for number in numbers]
    shop.advance(0)
    return [shop.delivery(each)["provider"] for each in sent]


def test_a_country_has_its_own_providers_and_fails_over_only_among_them(open_shop):
    shop = open_shop(routed('[sms.routes]\nin = ["aws", "twilio"]\nJM = ["aws"]\ndefault = ["twilio"]'))
    assert providers_used(shop, "login.code", INDIA, US, JAMAICA, UK) == ["aws", "twilio", "aws", "twilio"]
    shop.provider("aws", then="retry")
    providers_used(shop, "login.code", INDIA, JAMAICA)
    assert [(item["to"], item["provider"]) for item in shop.outbox()[4:]] == [(INDIA, "twilio")]


def test_a_type_chooses_its_providers_unless_the_country_rules_them_out(open_shop):
    shop = open_shop(
        {**routed('[sms.routes]\nGB = ["twilio"]\nIN = ["twilio", "aws"]\ndefault = ["twilio"]'), **OWN}
    )
    assert providers_used(shop, "own", US, INDIA, UK) == ["aws", "aws", "twilio"]
    explained = ok(shop.api.post("/v1/notifications/explain", json={"userId": "mira", "type": "own"}))
    assert explained["deliveries"][0]["provider"] == "aws"


def test_only_allowed_countries_get_texts_even_where_they_share_a_code(open_shop):
    shop = open_shop(routed('[sms]\nallow_countries = ["US", "IN"]'))
    sent = {n: shop.send("login.code", to={"phone": n}) for n in (US, INDIA, JAMAICA, UK, "+870773111632")}
    shop.advance(0)
    assert {item["to"] for item in shop.outbox()} == {US, INDIA}
    assert shop.outcome(sent[JAMAICA]) == ("suppressed", "not_allowed", 0)
    assert shop.delivery(sent[JAMAICA])["detail"] == "JM is not in allow_countries"


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (simple_type("t", "normal", "sms", 'providers = { sms = ["twillio"] }'), "did you mean 'twilio'"),
        (simple_type("t", "normal", "sms", 'providers = { sms = ["ses"] }'), "ses is not deployed for sms"),
        (
            simple_type("t", "normal", "sms", 'providers = { email = ["ses"] }'),
            "email is not in its channels",
        ),
        (simple_type("t", "normal", "push", 'providers = { push = ["fcm"] }'), "cannot choose its push"),
        (simple_type("t", "normal", "sms", rest='from = { awz = "SHOP" }'), "there is no [providers.awz]"),
        (simple_type("t", "normal", "sms", rest="from = 5"), "must be a number or sender id"),
    ],
)
def test_a_catalog_that_names_a_provider_wrongly_is_refused(open_shop, files, cause):
    assert cause in problem(open_shop(backup_config()).publish(files), 422, "invalid_catalog")["detail"]


@pytest.mark.parametrize(
    ("table", "top"), [('[sms.routes]\nIN = ["aws"]', ""), ("", 'providers = { sms = ["aws"] }')]
)
def test_a_campaign_keeps_to_the_rate_of_a_provider_that_a_route_or_its_type_chooses(open_shop, table, top):
    shop = open_shop(
        {**routed(table, aws="rate_per_second = 0.01"), **simple_type("sale", "bulk", "sms", top)}
    )
    rows = "userId,phone\n" + "".join(f"u{n},{INDIA[:-1]}{n}\n" for n in range(5))
    campaign = shop.campaign(shop.audience(rows), "sale", paceSeconds=1)
    assert seconds(ok(shop.api.get(f"/v1/campaigns/{campaign}"))["estimatedEndAt"]) >= 500
