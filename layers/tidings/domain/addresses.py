"""Email addresses and phone numbers, checked without the network.

The libraries load on first use: most requests name a user and carry no address.
"""

import re
import unicodedata
from dataclasses import dataclass
from email.utils import quote

# Common addresses that are certainly valid skip email-validator, which is slow to load and slow to call.
_LABEL = r"(?=[a-z0-9-]{1,63}\.)[a-z0-9]+(?:-[a-z0-9]+)*\."
_ORDINARY = re.compile(rf"(?=.{{,64}}@)[\w+-]+(?:\.[\w+-]+)*@(?:{_LABEL})+([a-z]{{2,24}})", re.ASCII)
_NOT_FOR_MAIL = ("arpa", "invalid", "local", "localhost", "onion")


@dataclass(frozen=True)
class Mailbox:
    """An address in its ASCII form, as mail servers take it, with the name to show."""

    name: str
    address: str

    def __str__(self) -> str:
        name = f'"{quote(self.name)}"' if re.search(r'[][\\()<>@,:;".]', self.name) else self.name
        return f"{name} <{self.address}>" if name else self.address


def email_address(text: str) -> str:
    """The address as typed, without the blanks that copying and pasting leave around it."""
    address = _visible(text)
    ascii_email(address)
    return address


def ascii_email(address: str) -> str:
    if len(address) <= 200 and (found := _ORDINARY.fullmatch(address)) and found[1] not in _NOT_FOR_MAIL:
        return address
    return _checked_email(address)


def _checked_email(address: str) -> str:
    from email_validator import EmailNotValidError, validate_email

    try:
        # SES takes no Unicode before the @-sign. `test_environment` admits the .test domain.
        checked = validate_email(
            address, check_deliverability=False, allow_smtputf8=False, test_environment=True
        )
    except EmailNotValidError as error:
        raise ValueError(f"is not an email address: {error}") from None
    return f"{address.rpartition('@')[0]}@{checked.ascii_domain}"


def mailbox(text: str) -> Mailbox:
    """Parse `Name <address>` or a bare address. Everything before the last `<` is the name."""
    name, bracket, rest = text.strip().rpartition("<")
    if not bracket or not rest.endswith(">"):
        return Mailbox("", ascii_email(text.strip()))
    name = " ".join(name.split())
    if len(name) > 1 and name[0] == name[-1] == '"':
        name = name[1:-1]
    return Mailbox(name, ascii_email(rest[:-1].strip()))


def phone_number(text: str, region: str | None) -> str:
    """The number in E.164. Without a region it needs its country code: nothing is guessed."""
    import phonenumbers

    typed = _visible(text)
    # The library would turn letters into keypad digits, and so read 9.19812E+11 as a number.
    if not re.fullmatch(r"\(?\+?[\d\s().\-/\u2010-\u2015]+", typed):
        raise ValueError("is not a phone number: only digits, spaces, ( ) . - and a leading + may appear")
    for reading in dict.fromkeys((re.sub(r"^(\(?)00", r"\1+", typed), typed)):
        try:
            number = phonenumbers.parse(reading, region)
        except phonenumbers.NumberParseException:
            continue
        if phonenumbers.is_possible_number_with_reason(number) == phonenumbers.ValidationResult.IS_POSSIBLE:
            return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
    if region is None and not typed.lstrip("(").startswith(("+", "00")):
        raise ValueError("needs its country code, as in +12025550143, since the catalog has no phone_region")
    raise ValueError("is not a phone number: its country code is unknown or its length is wrong")


def phone_region(code: str) -> str:
    import phonenumbers

    if code.upper() not in phonenumbers.SUPPORTED_REGIONS:
        raise ValueError("is not a two-letter country code such as IN, GB or US")
    return code.upper()


def country_of(number: str) -> str | None:
    """The country of a number in E.164, or None if it has none, as with a satellite phone."""
    import phonenumbers

    try:
        parsed = phonenumbers.parse(number)
    except phonenumbers.NumberParseException:
        return None
    # Where countries share a code, a range that the library does not know counts as the main one's.
    main = phonenumbers.region_code_for_country_code(parsed.country_code or 0)
    country = phonenumbers.region_code_for_number(parsed) or main
    return country if country in phonenumbers.SUPPORTED_REGIONS else None


def _visible(text: str) -> str:
    return "".join(char for char in text if unicodedata.category(char) != "Cf").strip()
