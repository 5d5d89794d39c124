"""Text encodings: the one that a sender names, the one that chardet detects, and rows that do not fit."""

import codecs
import re
from dataclasses import dataclass

from tidings.domain.audiences import ASSUMED_CODE_PAGE

# Left free to choose among all code pages, chardet misreads many short Western files.
_DETECTED = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", ASSUMED_CODE_PAGE)
_UNDECODED = re.compile("[\ud800-\udfff]")  # what `Encoding.codec` leaves in place of bad bytes
# Each ASCII character, and an escape that one of Python's own codecs would expand.
_ASCII_PROBES = (*map(chr, range(128)), r"\u0041")


class Unreadable(Exception):
    """The file as a whole cannot be imported. The message says why, and quotes nothing from the file."""


@dataclass(frozen=True)
class Encoding:
    name: str  # as the API shows it, and as Python's codecs accept it

    @property
    def codec(self) -> tuple[str, str]:
        """The arguments for `bytes.decode`. Bad bytes become surrogates, so they cost only their own row."""
        return self.name, "surrogatepass" if self.unit == 2 else "surrogateescape"

    @property
    def unit(self) -> int:
        """The number of bytes in a line feed."""
        return 2 if self.name.startswith("utf-16") else 1


UTF_8 = Encoding("utf-8")


def encoding_named(name: str) -> Encoding:
    """The encoding under its usual name. Raises ValueError if it is unknown or unusable."""
    try:
        known = codecs.lookup(name).name
    except (LookupError, ValueError):
        raise ValueError("is not a known encoding; use a name such as windows-1250 or shift_jis") from None
    usual = re.sub(r"^cp(?=125\d$)", "windows-", known).replace("iso8859", "iso-8859").removesuffix("-sig")
    encoding = Encoding(usual)
    if encoding.unit == 1 and not _extends_ascii(encoding):
        raise ValueError("cannot be read line by line, as it does not extend ASCII; save the file as UTF-8")
    return encoding


def encoding_of(head: bytes) -> Encoding:
    """The encoding that chardet detects in a sample of a file. UTF-8 if the sample shows no other."""
    import chardet  # here, so that only a function that reads an upload pays for loading it

    found = chardet.detect(head, include_encodings=_DETECTED, compat_names=False)["encoding"]
    # Its byte order is ignored: chardet gets that wrong for unmarked UTF-16 with more digits than letters.
    return UTF_8 if found in (None, "ascii") else encoding_named(re.sub("-[lb]e$", "", str(found)))


def checked_text(text: str, encoding: Encoding) -> str:
    """A row's text, unchanged. Raises ValueError if any of its characters could not be decoded."""
    if "\ufffd" in text:
        raise ValueError("has a character that was lost in a change of encoding; save the source as UTF-8")
    if _UNDECODED.search(text):
        raise ValueError(
            f"has bytes that are not {encoding.name}; name the file's encoding, or save all of it as UTF-8"
        )
    return text


def _extends_ascii(encoding: Encoding) -> bool:
    """Reading resumes at any line break, so ASCII must stand for itself and never switch a mode."""
    try:
        return all(probe.encode().decode(*encoding.codec) == probe for probe in _ASCII_PROBES)
    except (LookupError, ValueError):  # a codec that is not for text, such as base64
        return False
