"""The `[sms]` table of `tidings.toml`: which countries texts may go to, and through which providers."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from pydantic import AfterValidator, Field

from tidings.domain.addresses import phone_region
from tidings.domain.problems import Location
from tidings.schema.fields import Table

SMS = "sms"
ELSEWHERE = "default"  # the route for every country that has none of its own

# `unknown_countries` checks the codes later, so that reading the file does not load the phone library's data.
Country = Annotated[str, AfterValidator(lambda code: ELSEWHERE if code == ELSEWHERE else code.upper())]


class SmsTable(Table):
    allow_countries: list[Country] | None = None
    routes: dict[Country, Annotated[list[str], Field(min_length=1)]] = {}

    def providers(self, deployed: Sequence[str], country: str | None, own: Sequence[str]) -> list[str]:
        """Returns the providers for a country, in order of preference.

        The country's route outranks `own`, the providers that the type asks for, since often no other
        provider can reach that country.
        """
        routed, default_route = (
            _among(self.routes.get(key, ()), deployed) for key in (country or "", ELSEWHERE)
        )
        if routed:
            return _among(own, routed) or routed
        return _among(own, deployed) or default_route or list(deployed)

    def unknown_countries(self) -> Iterator[tuple[Location, str]]:
        named: list[tuple[Location, str]] = [((SMS, "routes", c), c) for c in self.routes if c != ELSEWHERE]
        named += (((SMS, "allow_countries", n), code) for n, code in enumerate(self.allow_countries or ()))
        for at, code in named:
            try:
                phone_region(code)
            except ValueError as error:
                yield at, str(error)


def _among(names: Sequence[str], offered: Sequence[str]) -> list[str]:
    return [name for name in names if name in offered]
