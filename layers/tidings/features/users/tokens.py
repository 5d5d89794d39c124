"""Short-lived tokens that let a browser or an app reach one user's inbox and settings."""

from datetime import datetime, timedelta

from tidings import clock
from tidings.deployment import Deployment
from tidings.domain.access import USER_TOKEN_PREFIX
from tidings.domain.problems import Unauthorized
from tidings.domain.signed import signed, verified
from tidings.domain.users import Profile
from tidings.store import users

LIFE = timedelta(hours=1)


def issue(deployment: Deployment, profile: Profile) -> tuple[str, datetime]:
    """A new token for the user, and when it expires."""
    expires_at = clock.now() + LIFE
    values = (profile.user_id, profile.generation, clock.to_millis(expires_at))
    return USER_TOKEN_PREFIX + signed(values, "user", deployment.secrets.root_key()), expires_at


def holder(deployment: Deployment, token: str) -> tuple[Profile, datetime]:
    """The profile of the token's user, and when the token expires. Erasing the user ends it at once."""
    values = (
        verified(token[len(USER_TOKEN_PREFIX) :], "user", deployment.secrets.root_key())
        if token.startswith(USER_TOKEN_PREFIX)
        else None
    )
    if values is None:
        raise Unauthorized("unauthorized", "this is not a user token of this deployment")
    user_id, generation, expires_at = values[0], values[1], clock.from_millis(values[2])
    if clock.now() >= expires_at:
        raise Unauthorized("token_expired", "the token has expired; ask for a new one")
    if (user := users.get(user_id)) is None or user.profile.generation != generation:
        raise Unauthorized("unauthorized", "the token's user has been erased")
    return user.profile, expires_at
