"""The filters that write for a person's language and zone. `cldr` does the work, and loads on first use."""

from collections.abc import Callable
from typing import Any

from jinja2 import Undefined, nodes, pass_context
from jinja2.runtime import Context

from tidings.catalog.templating import metering
from tidings.catalog.templating.budget import Refusal
from tidings.catalog.templating.filter_values import UnfitError

READER = "the reader"  # its name in a template's context, where no template can spell it
_STEPS = 50
_TAKES = {
    "money": "a currency and perhaps a style, as in money('INR') or money('INR', 'code')",
    "number": "at most a count of decimals, 'percent' or a pattern",
    **dict.fromkeys(("date", "time", "datetime"), "at most a style or pattern, and a zone"),
    "plural": "two forms, as in plural('item', 'items'), or forms named zero, one, two, few, many and other",
}


def _filter(name: str) -> Callable[..., Any]:
    @pass_context
    def formatted(context: Context, value: object, /, *arguments: object, **options: object) -> object:
        if isinstance(value, Undefined):
            value._fail_with_undefined_error()  # for null, the engine answers with null
        if value is None or value == "":
            return ""
        from tidings.catalog.templating import cldr

        metering.step(_STEPS)
        try:
            return metering.made(cldr.FORMATS[name](context[READER], value, *arguments, **options))
        except UnfitError as unfit:
            raise Refusal(f"the {name} filter {unfit}") from None
        except TypeError:
            raise Refusal(f"the {name} filter takes {_TAKES[name]}") from None

    return formatted


FILTERS = {name: _filter(name) for name in _TAKES}


def kept(value: Any) -> Any:
    return value.replace("#", "##") if isinstance(value, str) else value


def with_values_kept(tree: nodes.Template) -> nodes.Template:
    """In `plural(other=name ~ ' and # others')`, a # in the name is not the number's place."""
    for used in list(tree.find_all(nodes.Filter)):
        forms = (*used.args, *(keyword.value for keyword in used.kwargs)) if used.name == "plural" else ()
        for form in forms:
            if isinstance(form, nodes.Concat):
                form.nodes = [
                    part if _is_written(part) else metering.direct(kept, part) for part in form.nodes
                ]
    return tree


def _is_written(part: nodes.Expr) -> bool:
    is_safe = isinstance(part, nodes.Filter) and part.name == "safe" and isinstance(part.node, nodes.Const)
    return is_safe or isinstance(part, nodes.Const)
