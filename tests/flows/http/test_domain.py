"""Twilio signs the URL that a message was sent with, which a custom domain changes."""

import pytest

from tests.support.projects import shop_file
from tests.support.receipts import twilio_signature

DOMAIN = '[deployment]\ndomain = { name = "Notify.Shop.Example.", hosted_zone_id = "/hostedzone/Z1" }\n'
HOSTS = ENDPOINT, OURS, OTHER = "a1b2.execute-api.us-east-1.amazonaws.com", "notify.shop.example", "x.example"


@pytest.mark.parametrize(("settings", "taken"), [(DOMAIN, [ENDPOINT, OURS]), ("", [])])
def test_a_callback_is_taken_at_the_domain_and_at_the_default_endpoint(open_shop, settings, taken):
    shop = open_shop({"tidings.toml": shop_file("tidings.toml") + settings})
    shop.sandbox.deployment.secrets.set("twilio", "token")
    path, form = "/v1/provider-events/twilio", {"Body": "Thanks", "From": "+12025550143"}

    def status(host, signed_for):
        signature = twilio_signature(f"https://{signed_for}{path}", form, "token")
        headers = {"X-Twilio-Signature": signature, "Host": host}
        return shop.client(None).post(path, data=form, headers=headers).status_code

    assert [host for host in HOSTS if status(host, host) == 204] == taken
    assert status(OURS, ENDPOINT) == 401
