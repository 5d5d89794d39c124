"""Reading a phone number as the catalog's region writes it."""

from tidings.catalog.catalog import Catalog
from tidings.domain.addresses import phone_number
from tidings.domain.problems import Fault, Invalid, Location


def e164(catalog: Catalog, phone: str | None, at: Location) -> str | None:
    """The number in E.164. Raises Invalid, naming the field `at`, if it is not a phone number."""
    try:
        return None if phone is None else phone_number(phone, catalog.settings.phone_region)
    except ValueError as error:
        raise Invalid(Fault(at, str(error))) from None
