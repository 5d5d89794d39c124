"""What a user wants to get, and where."""

from dataclasses import asdict, replace

from tidings.domain.access import Scope
from tidings.domain.users import Preferences, Profile
from tidings.features.users.bodies import PROFILE_FIELDS, PreferencesBody, patched_preferences
from tidings.features.users.profiles import change_profile
from tidings.features.users.users import check_preferences, existing
from tidings_functions.http.models import InPath, View, path_user
from tidings_functions.http.routing import CALL, Routes

routes = Routes()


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
            CALL.get().deployment,
            path_user(id),
            lambda profile: _with_preferences(body, Preferences(), profile),
        )
    )


@routes.on("PATCH /v1/users/<id>/preferences", [Scope.USERS], token="path")
def patch_preferences(id: InPath, body: PreferencesBody) -> PreferencesView:
    """Change a user's preferences with a JSON merge patch"""
    return preferences_view(
        change_profile(
            CALL.get().deployment,
            path_user(id),
            lambda profile: _with_preferences(body, profile.preferences, profile),
        )
    )


def _with_preferences(body: PreferencesBody, base: Preferences, profile: Profile) -> Profile:
    preferences = patched_preferences(base, body)
    check_preferences(CALL.get().deployment, preferences, profile.preferences)
    return replace(
        profile, preferences=preferences, **body.model_dump(exclude_unset=True, include=PROFILE_FIELDS)
    )


def preferences_view(profile: Profile) -> PreferencesView:
    fields = asdict(profile.preferences)
    if quiet := fields["quiet_hours"]:
        fields["quiet_hours"] = {end: f"{at:%H:%M}" for end, at in quiet.items()}
    return PreferencesView(**fields, time_zone=profile.time_zone, language=profile.language)
