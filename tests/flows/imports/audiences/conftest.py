import boto3
import pytest

from tests.support.harness import START, Shop
from tests.support.projects import SHOP
from tidings.project.folder import load_project
from tidings_cli.sandbox.sandbox import Sandbox


@pytest.fixture(scope="module")
def shared_shop():
    """One for a whole file of tests, since starting it takes longer than most of them."""
    with Sandbox(load_project(SHOP), start=START) as sandbox:
        shop = Shop(sandbox)
        shop.user()
        yield shop


@pytest.fixture
def shop(shared_shop):
    objects, table = shared_shop.sandbox.deployment.objects, boto3.client("dynamodb")
    listed = objects.client.list_objects_v2(Bucket=objects.bucket_name)
    objects.discard([each["Key"] for each in listed.get("Contents", [])])
    for item in shared_shop.items():
        if item["pk"]["S"].startswith(("AUDIENCE#", "TASK#")):
            table.delete_item(TableName=shared_shop.table, Key={"pk": item["pk"], "sk": item["sk"]})
    return shared_shop
