"""The CDK context values that both the app and `tidings deploy` read. This module imports no CDK."""

from tidings.domain.problems import Fault, Invalid
from tidings.project.deployment_table import check_reservation

RESERVE_URGENT = "reserveUrgent"


def reservation_in(value: object) -> int | None:
    if value is None or value == "":
        return None
    try:
        return check_reservation(int(str(value)))
    except ValueError:
        raise Invalid(Fault((), f"{RESERVE_URGENT} must be 0, or from 2 to 1000")) from None
