"""Errors and retries: whatever is lost on the way, a person gets one message."""

import json
import pickle
from datetime import timedelta
from email.utils import format_datetime

import httpx
import pytest

from tidings import clock
from tidings_client import TidingsError

CODE = {"user_id": "mira", "type": "login.code", "params": {"code": "482913"}}


def error_of(call, *arguments, **fields):
    with pytest.raises(TidingsError) as caught:
        call(*arguments, **fields)
    return caught.value


def slow_sender(client, network):
    key = client.request("POST", "/v1/keys", {"sender": "login", "scopes": ["send"], "urgentPerSecond": 0.1})
    return network.client(key["key"])


def test_a_refusal_has_the_problems_code_and_is_not_repeated(client, network):
    error = error_of(client.put_user, "mira", email="nowhere")
    assert (error.status, error.code, error.errors[0].field) == (422, "invalid_request", "email")
    assert len(network.requests) == 1
    assert vars(pickle.loads(pickle.dumps(error))) == vars(error)

    for key in ("", " padded", "clé"):
        with pytest.raises(ValueError, match="idempotency key must be"):
            client.send(**CODE, idempotency_key=key)
    network.mishaps = [httpx.Response(200, text="<h1>Sign in</h1>")]
    assert error_of(client.user, "mira").code == "unexpected_answer"


def test_retries_keep_one_key_and_one_message_arrives(shop, client, network, aws):
    aws.fail("PutItem", after=True, matching="login.code")
    network.mishaps = [httpx.Response(502, json={"message": "Bad Gateway"}), None, "answer lost"]
    first = client.send(**CODE)
    assert len(network.requests) == 4
    assert len({request.headers["Idempotency-Key"] for request in network.requests}) == 1

    network.mishaps = ["answer lost"] * 4
    error = error_of(client.send, **CODE)
    assert (error.code, error.status, network.mishaps) == ("unreachable", None, [])
    second = client.send(**CODE, idempotency_key=error.idempotency_key)

    shop.advance(300)
    assert sorted(item["notificationId"] for item in shop.outbox()) == sorted([first, second])


def test_what_a_repeat_would_do_twice_is_repeated_only_if_it_never_left(client, network):
    body = {"sender": "billing", "scopes": ["send"]}
    network.mishaps = ["refused", "answer lost"]
    assert error_of(client.request, "POST", "/v1/keys", body, idempotency_key="k").code == "unreachable"
    assert [key["sender"] for key in client.items("/v1/keys")].count("billing") == 1


def test_a_delete_whose_answer_was_lost_succeeds(shop, client, network):
    device = shop.device("t1")
    network.mishaps = ["answer lost"]
    client.delete_device(device)
    network.mishaps = ["refused"]
    assert error_of(client.delete_device, device).code == "unknown_device"


def test_retry_after_is_waited_for_unless_it_is_too_long(client, network):
    sender = slow_sender(client, network)
    assert sender.send(**CODE) != sender.send(**CODE)
    [waited] = network.waits
    assert 9 <= waited <= 10.5

    in_an_hour = format_datetime(clock.now() + timedelta(hours=1), usegmt=True)
    network.mishaps = [httpx.Response(503, headers={"Retry-After": in_an_hour})]
    assert error_of(client.user, "mira").retry_after == pytest.approx(3600, abs=1)
    assert network.waits == [waited]


def test_a_batch_repeats_only_the_items_that_may_yet_pass(shop, client, network):
    sender, items = slow_sender(client, network), [CODE, {**CODE, "type": "nope"}, CODE]
    network.requests.clear()
    answers = sender.send_batch(items, idempotency_key=41)
    assert [answer.problem and answer.problem.code for answer in answers] == [None, "unknown_type", None]
    assert [len(json.loads(request.content)["items"]) for request in network.requests] == [3, 1]

    again = sender.send_batch(items, idempotency_key=41)
    assert [answer.replayed for answer in again] == [True, False, True]
    assert sender.send_batch([{**CODE, "idempotency_key": 7}])[0].notification_id == sender.send(
        **CODE, idempotency_key=7
    )
    shop.advance(0)
    assert len(shop.outbox()) == 3


def test_a_batch_is_split_by_count_and_size_and_can_be_resumed(shop, client, network):
    refused = {**CODE, "language": 1}
    large = {**refused, "params": {"code": "x" * 600_000}}
    items = [CODE, *[refused] * 100, large, large, CODE]
    network.mishaps = [None, *["refused"] * 4]
    error = error_of(client.send_batch, items)

    network.requests.clear()
    answers = client.send_batch(items, idempotency_key=error.idempotency_key)
    assert [answer.status for answer in answers] == [202, *[422] * 102, 202]
    assert [len(json.loads(request.content)["items"]) for request in network.requests] == [100, 2, 2]
    assert client.send_batch([]) == []
    shop.advance(0)
    assert len(shop.outbox()) == 2
