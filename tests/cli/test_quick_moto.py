"""The sandbox's short cuts through moto change none of its answers."""

import boto3
from botocore.exceptions import ClientError
from moto import mock_aws

from tests.support.projects import SHOP
from tidings.project.folder import load_project
from tidings.topology import topology
from tidings_cli.sandbox import cloud


def key(pk, sk):
    return {"pk": {"S": pk}, "sk": {"S": sk}}


def answers():
    dynamodb, seen = boto3.client("dynamodb"), []
    cloud._create_table(dynamodb, "table")

    def ask(call, **params):
        try:
            answer = call(**params if "RequestItems" in params else {"TableName": "table", **params})
        except ClientError as error:
            answer = error.response
        seen.append({name: value for name, value in answer.items() if name != "ResponseMetadata"})
        return answer

    for number in (3, 0, 5, 1, 4, 2):
        indexed = {"p1": {"S": f"due{number % 2}"}, "s1": {"S": str(number // 4)}} if number else {}
        values = {"B": {"M": {"B": {"B": b"\x00\xff"}}}, "set": {"BS": [b"a"]}, "n": {"N": str(number)}}
        ask(dynamodb.put_item, Item={**key(f"p{number % 3}", f"s{number}"), **indexed, **values})
    ask(dynamodb.put_item, Item=key("p0", "s0"), ConditionExpression="attribute_not_exists(pk)")
    ask(dynamodb.put_item, Item={**key("p0", "big"), "text": {"S": "x" * 410_000}})
    for step in ("1", "2", "7"):
        ask(
            dynamodb.update_item,
            Key=key("p0", "s0"),
            UpdateExpression="SET B.step = :step ADD n :step",
            ConditionExpression="n < :most",
            ExpressionAttributeValues={":step": {"N": step}, ":most": {"N": "3"}},
            ReturnValues="ALL_NEW",
        )
    by_index = {"IndexName": "index1", "KeyConditionExpression": "p1 = :p"}
    for where, value in [
        (by_index, "due1"),
        (by_index, "none"),
        ({"KeyConditionExpression": "pk = :p"}, "p0"),
    ]:
        for forward in (True, False):
            query = {**where, "ExpressionAttributeValues": {":p": {"S": value}}, "ScanIndexForward": forward}
            page = ask(dynamodb.query, **query, Limit=1)
            while "LastEvaluatedKey" in page:
                page = ask(dynamodb.query, **query, Limit=1, ExclusiveStartKey=page["LastEvaluatedKey"])
    ask(dynamodb.delete_item, Key=key("p1", "s1"), ReturnValues="ALL_OLD")
    ask(dynamodb.get_item, Key=key("p1", "s1"))
    ask(dynamodb.batch_get_item, RequestItems={"table": {"Keys": [key("p1", "s1"), key("p0", "s0")]}})
    return seen


def test_the_table_answers_as_plain_moto_does(strict):
    with mock_aws(config={"core": {"reset_boto3_session": False}}):
        plain = answers()
    with cloud.in_process_aws():
        assert answers() == plain
    assert sum("Error" in answer for answer in plain) == 3
    assert set(strict.take_refusals()) == {"PutItem: Item size has exceeded the maximum allowed size"}


def test_the_sandboxs_queues_are_those_that_calls_to_sqs_would_make():
    """Making them again by a call also has their settings checked against the limits of AWS."""

    def attributes(url, *names):
        return sqs.get_queue_attributes(QueueUrl=url, AttributeNames=names)["Attributes"]

    shop = topology(load_project(SHOP).config)
    with cloud.in_process_aws(), cloud.provisioned(shop, tidy_up=False) as resources:
        sqs = boto3.client("sqs")
        for queue in shop.queues:
            url = resources.queue_prefix + queue.name
            settings = attributes(url, "VisibilityTimeout", "MessageRetentionPeriod", "RedrivePolicy")
            sqs.delete_queue(QueueUrl=url)
            made = sqs.create_queue(QueueName=url.rpartition("/")[2], Attributes=settings)
            assert made["QueueUrl"] == url
            assert int(settings["VisibilityTimeout"]) == queue.visibility.total_seconds()
            assert ("RedrivePolicy" in settings) == bool(queue.dead_letters)
