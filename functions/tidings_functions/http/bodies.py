"""Reading a request's body as one JSON object."""

import base64
import json
import re
from collections import Counter
from typing import NoReturn

from aws_lambda_powertools.utilities.data_classes import APIGatewayProxyEventV2

from tidings.domain.json_values import MAX_DEPTH, MAX_DIGITS, Json
from tidings.domain.problems import Fault, Invalid, Problem, TooLarge

MAX_BODY = 1024 * 1024
_HINTS = {
    r",\s*[]}]": "remove the comma before the closing bracket",
    r"//|/\*|#": "JSON has no comments",
    "```": "remove the Markdown fence",
    "['\u201c\u201d]": 'JSON needs straight "double quotes"',
}


def raw_body(event: APIGatewayProxyEventV2, limit: int = MAX_BODY) -> bytes:
    text = event.body or ""
    raw = base64.b64decode(text) if event.is_base64_encoded else text.encode(errors="surrogatepass")
    if len(raw) > limit:
        raise TooLarge(
            "body_too_large", f"the body is {len(raw)} bytes; the limit is {limit} ({limit >> 20} MB)"
        )
    return raw


def json_body(event: APIGatewayProxyEventV2) -> dict[str, Json]:
    """Whatever the Content-Type says, since `curl -d` calls JSON a form."""
    body = parse_json(raw_body(event), "the body")
    if not isinstance(body, dict):
        raise Invalid(Fault((), "the body must be a JSON object, in { }"))
    return body


def parse_json(raw: bytes, what: str) -> Json:
    try:
        return json.loads(raw, object_pairs_hook=_without_repeats, parse_constant=_not_a_number)
    except UnicodeDecodeError as error:
        why = f"byte {error.start} is not UTF-8; save or send it as UTF-8"
    except RecursionError:
        why = f"it is nested too deeply; params and data may have {MAX_DEPTH} levels"
    except json.JSONDecodeError as error:
        why = f"{error}{_hint(error)}" if raw.strip() else "it is empty"
    except ValueError as error:
        # Python's own wording for a long integer tells the reader to change a setting of the interpreter.
        too_long = str(error).startswith("Exceeds the limit")
        why = f"a number has more than {MAX_DIGITS} digits" if too_long else str(error)
    raise Problem("invalid_json", f"{what} is not JSON: {why}")


def _hint(error: json.JSONDecodeError) -> str:
    around = error.doc[: error.pos].rstrip()[-1:] + error.doc[error.pos : error.pos + 3]
    return next((f"; {hint}" for pattern, hint in _HINTS.items() if re.search(pattern, around)), "")


def _without_repeats(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        [(name, _)] = Counter(name for name, _ in pairs).most_common(1)
        raise ValueError(f"the field '{name}' appears twice in one object")
    return fields


def _not_a_number(word: str) -> NoReturn:
    raise ValueError(f"{word} is not a JSON number")
