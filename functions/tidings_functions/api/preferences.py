"""What a user wants to get, and where."""

from dataclasses import asdict, replace
from datetime import time
from typing import Annotated

from pydantic import AfterValidator, Field

from tidings.channels import channel_name
from tidings.domain.access import Scope
from tidings.domain.json_values import compact, merge_patch
from tidings.domain.problems import Fault, Invalid
from tidings.domain.quiet_hours import Hours
from tidings.domain.users import EVERY_CHANNEL, Preferences, Profile
from tidings.features.users.profiles import change_profile
from tidings.features.users.users import check_preferences, existing
from tidings.schema.fields import Language, TimeOfDay, TimeZone
from tidings_functions.http.models import Body, InPath, View, path_user
from tidings_functions.http.routing import CALL, Routes

routes = Routes()

_MAX_BYTES = 64 * 1024
_OWN = {"time_zone", "language"}

Switch = Annotated[str, AfterValidator(lambda name: name if name == EVERY_CHANNEL else channel_name(name))]
Switches = dict[Switch, bool | None]


class QuietHours(Body):
    """In the user's own zone. A patch may give one end alone."""

    start: TimeOfDay | None = None
    end: TimeOfDay | None = None


class PreferencesBody(Body):
    channels: Switches | None = Field(None, description="On or off by channel name, or `all`")
    categories: dict[str, Switches | None] | None = None
    types: dict[str, Switches | None] | None = None
    quiet_hours: QuietHours | None = None
    time_zone: TimeZone | None = Field(None, description="The user's own; stays as it is when left out")
    language: Language | None = Field(None, description="The user's own; stays as it is when left out")


class PreferencesView(View):
    channels: dict[str, bool]
    categories: dict[str, dict[str, bool]]
    types: dict[str, dict[str, bool]]
    quiet_hours: dict[str, str] | None
    time_zone: str | None
    language: str | None


@routes.on("GET /v1/users/<id>/preferences", [Scope.USERS, Scope.READ], token="path")
def get_preferences(id: InPath) -> PreferencesView:
    """A user's preferences"""
    return preferences_view(existing(path_user(id)).profile)


@routes.on("PUT /v1/users/<id>/preferences", [Scope.USERS], token="path")
def put_preferences(id: InPath, body: PreferencesBody) -> PreferencesView:
    """Replace a user's preferences

    The most specific setting wins: type, category, a category's default, channel.
    """
    return preferences_view(
        change_profile(
            CALL.get().deployment, path_user(id), lambda profile: _applied(body, Preferences(), profile)
        )
    )


@routes.on("PATCH /v1/users/<id>/preferences", [Scope.USERS], token="path")
def patch_preferences(id: InPath, body: PreferencesBody) -> PreferencesView:
    """Change a user's preferences with a JSON merge patch"""
    return preferences_view(
        change_profile(
            CALL.get().deployment, path_user(id), lambda profile: _applied(body, profile.preferences, profile)
        )
    )


def _applied(body: PreferencesBody, base: Preferences, profile: Profile) -> Profile:
    preferences = patched(base, body)
    check_preferences(CALL.get().deployment, preferences, profile.preferences)
    return replace(profile, preferences=preferences, **body.model_dump(exclude_unset=True, include=_OWN))


def patched(base: Preferences, body: PreferencesBody) -> Preferences:
    merged = merge_patch(asdict(base), body.model_dump(exclude_unset=True, exclude=_OWN))
    quiet = merged.pop("quiet_hours", None)
    if len(compact(merged).encode()) > _MAX_BYTES:
        raise Invalid(Fault((), f"a user's preferences may take at most {_MAX_BYTES} bytes as JSON"))
    for group in ("categories", "types"):
        merged[group] = {name: switches for name, switches in merged.get(group, {}).items() if switches}
    return Preferences(**merged, quiet_hours=_hours(quiet) if quiet else None)


def _hours(given: dict[str, time]) -> Hours:
    for end in {"start", "end"} - given.keys():
        raise Invalid(Fault(("quietHours", end), "is required"))
    if given["start"] == given["end"]:
        raise Invalid(Fault(("quietHours",), "start when they end; set them to null to have none"))
    return Hours(**given)


def preferences_view(profile: Profile) -> PreferencesView:
    fields = asdict(profile.preferences)
    if quiet := fields["quiet_hours"]:
        fields["quiet_hours"] = {end: f"{at:%H:%M}" for end, at in quiet.items()}
    return PreferencesView(**fields, time_zone=profile.time_zone, language=profile.language)
