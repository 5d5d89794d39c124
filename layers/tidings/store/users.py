"""Users. All that a send must know about one sits under one prefix, for one consistent query."""

import json
from collections.abc import Callable
from dataclasses import asdict

from pynamodb.attributes import DiscriminatorAttribute, NumberAttribute, UnicodeAttribute

from tidings import clock
from tidings.domain.json_values import compact
from tidings.domain.users import Device, Preferences, Profile, User
from tidings.store.table import Conflict, Item, conditional, rounds

_PROFILE = "A#profile"
DEVICE_PREFIX = "A#device#"


def user_key(user_id: str) -> str:
    return f"U#{user_id}"


class _UserPart(Item):
    kind = DiscriminatorAttribute(attr_name="k")


class _ProfileItem(_UserPart, discriminator="profile"):
    revision = NumberAttribute(attr_name="r")
    created_at = NumberAttribute(attr_name="at")
    updated_at = NumberAttribute(attr_name="up")
    name = UnicodeAttribute(attr_name="na", null=True)
    email = UnicodeAttribute(attr_name="em", null=True)
    phone = UnicodeAttribute(attr_name="ph", null=True)
    language = UnicodeAttribute(attr_name="la", null=True)
    time_zone = UnicodeAttribute(attr_name="tz", null=True)
    data = UnicodeAttribute(attr_name="da")
    preferences = UnicodeAttribute(attr_name="pf")

    def profile(self) -> Profile:
        return Profile(
            user_id=self.pk.removeprefix("U#"),
            name=self.name,
            email=self.email,
            phone=self.phone,
            language=self.language,
            time_zone=self.time_zone,
            data=json.loads(self.data),
            preferences=Preferences(**json.loads(self.preferences)),
        )

    def take(self, profile: Profile) -> None:
        self.name, self.email, self.phone = profile.name, profile.email, profile.phone
        self.language, self.time_zone = profile.language, profile.time_zone
        self.data, self.preferences = compact(profile.data), compact(asdict(profile.preferences))


class DeviceItem(_UserPart, discriminator="device"):
    platform = UnicodeAttribute(attr_name="pl")
    service = UnicodeAttribute(attr_name="sv")
    app = UnicodeAttribute(attr_name="ap")
    token = UnicodeAttribute(attr_name="to")
    last_seen_at = NumberAttribute(attr_name="up")
    environment = UnicodeAttribute(attr_name="en", null=True)
    web_keys = UnicodeAttribute(attr_name="ke", null=True)

    @classmethod
    def of(cls, device: Device) -> "DeviceItem":
        return cls(
            user_key(device.user_id),
            DEVICE_PREFIX + device.id,
            platform=device.platform,
            service=device.service,
            app=device.app,
            token=device.token,
            last_seen_at=clock.to_millis(device.last_seen_at),
            environment=device.environment,
            web_keys=compact(device.keys) if device.keys else None,
        )

    def device(self) -> Device:
        return Device(
            id=self.sk.removeprefix(DEVICE_PREFIX),
            user_id=self.pk.removeprefix("U#"),
            platform=self.platform,
            service=self.service,
            app=self.app,
            token=self.token,
            last_seen_at=clock.from_millis(self.last_seen_at),
            environment=self.environment,
            keys=json.loads(self.web_keys or "{}"),
        )


def get(user_id: str) -> User | None:
    """A consistent read. If it fails it raises: a read that failed is not consent."""
    parts = list(_UserPart.query(user_key(user_id), Item.sk.startswith("A#"), consistent_read=True))
    profile = next((part.profile() for part in parts if isinstance(part, _ProfileItem)), None)
    devices = [part.device() for part in parts if isinstance(part, DeviceItem)]
    devices.sort(key=lambda device: device.last_seen_at, reverse=True)
    return User(profile, tuple(devices)) if profile else None


def change(user_id: str, change: Callable[[Profile], Profile]) -> Profile:
    """Create or update a profile. Parallel writers take turns, so none loses its field."""
    for _ in rounds():
        now = clock.to_millis(clock.now())
        item = _ProfileItem.find(user_key(user_id), _PROFILE)
        before = item.profile() if item else None
        profile = change(before or Profile(user_id))
        # Compared as text too, since Python holds that 1 == True.
        if before and profile == before and compact(profile.data) == compact(before.data):
            break
        unchanged = _ProfileItem.revision == item.revision if item else Item.pk.does_not_exist()
        item = item or _ProfileItem(user_key(user_id), _PROFILE, revision=0, created_at=now)
        item.take(profile)
        item.revision, item.updated_at = item.revision + 1, now
        try:
            with conditional():
                item.save(unchanged)
            break
        except Conflict:
            continue
    return profile
