"""Finding the changes between two OpenAPI documents that would break a client of the first.

Each document is flattened to places, such as "/v1/keys POST request application/json scopes []", and to
what it says about each. The names of schemas play no part, since every `$ref` is followed.
"""

from collections import defaultdict

_METHODS = {"get", "put", "post", "delete", "options", "head", "patch", "trace"}
_EXISTS = "exists"


def breaking_changes(released, current):
    """One sentence for each thing that is gone or newly required. What was inside it is not repeated."""
    old, new = _Contract(released), _Contract(current)
    found = []
    for place, offers in old.offers.items():
        if place in new.offers:
            found += [f"{' '.join(place)} no longer {each}" for each in offers - new.offers[place]]
        elif len(place) == 1 or place[:-1] in new.offers:
            found.append(f"{' '.join(place)} is gone")
    # What is required inside a new, optional object asks nothing of a client that does not send it.
    found += [
        f"{' '.join(place)} is newly required"
        for place in new.required - old.required
        if place[:-1] in old.offers
    ]
    return sorted(found)


class _Contract:
    def __init__(self, document):
        self.offers = defaultdict(set)  # by place, what a client may rely on
        self.required = set()  # the places that a request must fill
        self._document = document
        for path, item in document["paths"].items():
            self.offers[path,].add(_EXISTS)
            for method in _METHODS & item.keys():
                self._add_operation((path, method.upper()), item[method], item.get("parameters", []))

    def _add_operation(self, place, operation, shared_parameters):
        self.offers[place].add(f"has the operation id {operation.get('operationId')}")
        for parameter in map(self._resolved, [*shared_parameters, *operation.get("parameters", [])]):
            at = (*place, f"{parameter['in']} parameter {parameter['name']}")
            self._add_schema(at, parameter.get("schema", {}), is_request=True)
            if parameter.get("required"):
                self.required.add(at)
        if body := self._resolved(operation.get("requestBody", {})):
            self._add_content((*place, "request"), body, is_request=True)
            if body.get("required"):
                self.required.add((*place, "request"))
        for status, response in operation["responses"].items():
            at, response = (*place, f"response {status}"), self._resolved(response)
            self._add_content(at, response, is_request=False)
            for name in response.get("headers", {}):
                self.offers[*at, f"header {name}"].add(_EXISTS)

    def _add_content(self, place, message, *, is_request):
        self.offers[place].add(_EXISTS)
        for media_type, content in message.get("content", {}).items():
            self._add_schema((*place, media_type), content.get("schema", {}), is_request=is_request)

    def _add_schema(self, place, schema, *, is_request, within=()):
        """`within` holds the references that led here, so that a schema that contains itself ends."""
        offers = self.offers[place]
        if reference := schema.get("$ref"):
            if reference in within:
                return
            schema, within = self._resolved(schema), (*within, reference)

        def add(at, inner):
            if isinstance(inner, dict):  # `additionalProperties` may be a boolean
                self._add_schema(at, inner, is_request=is_request, within=within)

        types = schema.get("type", [])
        for name in [types] if isinstance(types, str) else types:
            if is_request or name != "null":  # a response that is no longer null breaks nobody
                offers.add(f"has the type {name}")
        values = [schema["const"]] if "const" in schema else schema.get("enum", [])
        offers.update(f"has the value {value!r}" for value in values)
        for keyword in ("anyOf", "oneOf", "allOf"):
            for alternative in schema.get(keyword, []):
                add(place, alternative)
        add((*place, "[]"), schema.get("items"))
        add((*place, "*"), schema.get("additionalProperties"))
        for name, field in schema.get("properties", {}).items():
            add((*place, name), field)
        for name in schema.get("required", []):
            if is_request:
                self.required.add((*place, name))
            elif name in schema.get("properties", {}):
                self.offers[*place, name].add("comes in every response")

    def _resolved(self, value):
        while reference := value.get("$ref"):
            value = self._document
            for step in reference.removeprefix("#/").split("/"):
                value = value[step]
        return value
