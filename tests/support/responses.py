"""Assertions about the API's responses."""


def ok(response, status=200):
    """The JSON of a response that must have this status."""
    assert response.status_code == status, response.text
    return response.json() if response.content else None


def problem(response, status, code=None):
    """The JSON of a response that must be a problem with this status and code."""
    body = ok(response, status)
    assert response.headers["content-type"] == "application/problem+json"
    assert body["status"] == status
    assert code in (None, body["code"]), body
    return body
