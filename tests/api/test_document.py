"""docs/openapi.json is what the API serves, and keeps all that was released.

released_openapi.json is the document of the last release. Never edit it to make a test pass.
"""

import json
from functools import reduce
from operator import getitem
from pathlib import Path

import pytest

from tests.api.compatibility import breaking_changes
from tests.support.responses import ok
from tests.support.tools import ROOT

RELEASED = Path(__file__).with_name("released_openapi.json")
GONE = object()
KEYS = ("paths", "/v1/keys")
NEW_KEY, KEY_LIST = "/v1/keys POST request application/json", "/v1/keys GET response 200 application/json"


def released():
    return json.loads(RELEASED.read_text())


def model(name, *steps):
    return ("components", "schemas", name, *steps)


def edited(place, value):
    """The released document with one value set, removed, or passed through a function."""
    document = released()
    parent = reduce(getitem, place[:-1], document)
    if value is GONE:
        del parent[place[-1]]
    else:
        parent[place[-1]] = value(parent[place[-1]]) if callable(value) else value
    return document


def without(unwanted):
    return lambda values: [value for value in values if value != unwanted]


def with_one(new):
    return lambda values: [*values, new]


def test_the_committed_document_is_the_one_that_is_served(shop):
    committed = json.loads((ROOT / "docs/openapi.json").read_text())
    assert committed == ok(shop.api.get("/v1/openapi.json")), "run `make openapi`"


def test_nothing_that_was_released_is_gone_or_newly_required(shop):
    assert breaking_changes(released(), ok(shop.api.get("/v1/openapi.json"))) == []


BREAKING = {
    "/v1/keys is gone": (KEYS, GONE),
    "/v1/keys POST is gone": ((*KEYS, "post"), GONE),
    "/v1/keys GET no longer has the operation id list_keys": ((*KEYS, "get", "operationId"), "keys"),
    "/v1/keys GET query parameter limit is gone": ((*KEYS, "get", "parameters", 0), GONE),
    "/v1/keys GET query parameter limit is newly required": (
        (*KEYS, "get", "parameters", 0, "required"),
        True,
    ),
    "/v1/keys GET header parameter tenant is newly required": (
        (*KEYS, "get", "parameters"),
        with_one({"in": "header", "name": "tenant", "required": True}),
    ),
    "/v1/keys GET request is newly required": ((*KEYS, "get", "requestBody"), {"required": True}),
    "/v1/keys POST request is gone": ((*KEYS, "post", "requestBody"), GONE),
    f"{NEW_KEY} owner is gone": (model("KeyBody", "properties", "owner"), GONE),
    f"{NEW_KEY} owner is newly required": (model("KeyBody", "required"), with_one("owner")),
    f"{NEW_KEY} owner no longer has the type null": (
        model("KeyBody", "properties", "owner"),
        {"type": "string"},
    ),
    f"{NEW_KEY} scopes [] no longer has the value 'read'": (model("Scope", "enum"), without("read")),
    "/v1/devices POST request application/json subscription keys auth is gone": (
        model("SubscriptionKeys", "properties", "auth"),
        GONE,
    ),
    "/v1/keys POST response 201 is gone": ((*KEYS, "post", "responses", "201"), GONE),
    "/v1/keys GET response 429 header Retry-After is gone": (
        (*KEYS, "get", "responses", "429", "headers"),
        GONE,
    ),
    f"{KEY_LIST} items [] sender is gone": (model("KeyView", "properties", "sender"), GONE),
    f"{KEY_LIST} items [] sender no longer comes in every response": (
        model("KeyView", "required"),
        without("sender"),
    ),
    f"{KEY_LIST} items [] sender no longer has the type string": (
        model("KeyView", "properties", "sender", "type"),
        "integer",
    ),
    "/v1/providers GET response 200 application/json items [] breaker no longer has the value 'open'": (
        model("ProviderView", "properties", "breaker", "enum"),
        without("open"),
    ),
}


@pytest.mark.parametrize("finding", BREAKING)
def test_a_breaking_change_is_found(finding):
    assert breaking_changes(released(), edited(*BREAKING[finding])) == [finding]


def test_a_change_to_a_shared_model_is_found_wherever_it_is_used():
    found = breaking_changes(released(), edited(model("Kind", "enum"), without("message")))
    assert "/v1/users/{id}/inbox GET query parameter kind no longer has the value 'message'" in found
    assert {each.split()[0] for each in found} == {"/v1/users/{id}/inbox", "/v1/users/{id}/export"}


HARMLESS = {
    "a new path": (("paths", "/v1/new"), {"post": {"requestBody": {"required": True}, "responses": {}}}),
    "a new optional parameter": ((*KEYS, "get", "parameters"), with_one({"in": "query", "name": "sender"})),
    "a new optional object with a required field": (
        model("KeyBody", "properties", "limits"),
        {"properties": {"daily": {"type": "integer"}}, "required": ["daily"]},
    ),
    "a field that is no longer required": (model("KeyBody", "required"), without("scopes")),
    "a new value": (model("Scope", "enum"), with_one("audit")),
    "a new field that holds its own model": (
        model("KeyView", "properties", "parent"),
        {"$ref": "#/components/schemas/KeyView"},
    ),
    "a response field that is never null now": (model("KeyView", "properties", "owner"), {"type": "string"}),
    "a model written in place of its reference": (
        model("KeyPage", "properties", "items", "items"),
        released()["components"]["schemas"]["KeyView"],
    ),
    "other wording": ((*KEYS, "get", "summary"), "Keys"),
}


@pytest.mark.parametrize("change", HARMLESS)
def test_a_harmless_change_is_allowed(change):
    assert breaking_changes(released(), edited(*HARMLESS[change])) == []
