"""The real template, deployed by `tidings deploy` to ministack with each function's role enforced."""

import json
from contextlib import ExitStack
from types import SimpleNamespace

import boto3
import httpx
import pytest

from tests.support import tools
from tests.support.harness import MIRA
from tests.support.http_fakes import FakeFcm, FakeTwilio, Receiver
from tests.support.projects import SHIPPED_RULE, replaced, shop_file, write_project
from tests.support.responses import ok

STAGING = """
[stages.staging]
allow_recipients = ["+1202555019*"]
providers.twilio.kind = "capture"
deployment.event_bus = "staging"
"""


@pytest.fixture(scope="session")
def deployed(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("deployed")
    with ExitStack() as undo:
        endpoint = undo.enter_context(tools.ministack(scratch, enforce_roles=True))
        twilio, fcm = undo.enter_context(FakeTwilio()), undo.enter_context(FakeFcm())
        for identity in ("shop.example", "example.com"):
            boto3.client("sesv2", endpoint_url=endpoint).create_email_identity(EmailIdentity=identity)
        config = shop_file("tidings.toml")
        # SES is the emulator's own, so that the role's permission to send is put to the test.
        for url in (endpoint, twilio.url, fcm.url):
            config = replaced(config, 'http://127.0.0.1:9"', f'{url}"', 1)
        receiver = undo.enter_context(Receiver())
        config = replaced(config, 'kind = "ses"', 'kind = "ses"\nrate_per_second = 50') + SHIPPED_RULE
        config += f'[outbound]\nevents = ["delivered"]\n[outbound.webhooks.audit]\nurl = "{receiver.url}"\n'
        config += '[deployment]\nname = "shop"\nretry_policy = "steady.py"\n'
        config += STAGING
        policy = "from datetime import timedelta\ndef wait(attempt, rule):\n    return timedelta(seconds=2)\n"
        project = write_project(scratch / "shop", {"tidings.toml": config, "steady.py": policy})
        environment = {**tools.cdk_environment(scratch), "AWS_ENDPOINT_URL": endpoint}

        def tidings(*arguments, stdin=None):
            return tools.run([tools.BIN / "tidings", *arguments], cwd=project, env=environment, input=stdin)

        first = tidings("deploy", "--yes", "--json", "-c", "emulator=true")
        made = json.loads(first.stdout)
        headers = {"Host": httpx.URL(made["url"]).netloc.decode(), "Authorization": f"Bearer {made['key']}"}
        yield SimpleNamespace(
            api=undo.enter_context(httpx.Client(base_url=endpoint, headers=headers, timeout=60)),
            aws=lambda service: boto3.client(service, endpoint_url=endpoint),
            endpoint=endpoint,
            tidings=tidings,
            deploy_output=first.stderr,
            twilio=twilio,
            fcm=fcm,
            receiver=receiver,
            url=made["url"],
        )


@pytest.fixture(scope="session")
def api(deployed):
    ok(deployed.api.put("/v1/users/mira", json=MIRA))
    return deployed.api
