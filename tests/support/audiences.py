"""Making audiences as a user does, and reading them as a campaign does."""

from urllib.parse import urlsplit

from tests.support.responses import ok
from tidings.features.imports import audiences


def post(shop, body, key=None, client=None, content_type="text/csv"):
    """Bytes or text go as a CSV file, and anything else as JSON."""
    client, headers = client or shop.api, {"Idempotency-Key": key} if key else {}
    if isinstance(body, bytes | str):
        return client.post("/v1/audiences", content=body, headers={**headers, "Content-Type": content_type})
    return client.post("/v1/audiences", json=body, headers=headers)


def view(shop, audience_id):
    return ok(shop.api.get(f"/v1/audiences/{audience_id}"))


def imported(shop, body, **options):
    audience_id = ok(post(shop, body, **options), 202)["audienceId"]
    shop.advance(0)
    return view(shop, audience_id)


def counts(audience):
    return audience["status"], audience["size"], audience["duplicates"], audience["invalid"]


def people(shop, audience):
    stored = audiences.get(audience["audienceId"])
    return audiences.recipients(shop.sandbox.deployment, stored, 0, stored.size)


def upload(shop, url, data):
    path = urlsplit(url).path
    shop.sandbox.deployment.objects.write(path[path.index("uploads/") :], data)


def stored_prefixes(shop):
    objects = shop.sandbox.deployment.objects
    listed = objects.client.list_objects_v2(Bucket=objects.bucket_name)
    return {each["Key"].partition("/")[0] for each in listed.get("Contents", [])}
