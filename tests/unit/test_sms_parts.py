import pytest

from tidings.channels.sms import SmsContent


@pytest.mark.parametrize(
    ("text", "encoding", "parts"),
    [
        ("a" * 160, "GSM-7", 1),
        ("a" * 161, "GSM-7", 2),
        ("a" * 306, "GSM-7", 2),
        ("a" * 307, "GSM-7", 3),
        ("a" * 159 + "€", "GSM-7", 2),
        ("a" * 152 + "€" + "a" * 152, "GSM-7", 3),
        ("Ŵ" + "{" * 69, "UCS-2", 1),
        ("`", "UCS-2", 1),
        ("я" * 71, "UCS-2", 2),
        ("😀" * 35, "UCS-2", 1),
        ("😀" * 67, "UCS-2", 3),
        ("я" * 65 + "🇮🇳" + "я" * 65, "UCS-2", 3),
        ("e" + "\u0301" * 140, "UCS-2", 3),
    ],
)
def test_parts_are_packed_without_dividing_a_character(text, encoding, parts):
    assert (SmsContent(text).encoding, SmsContent(text).parts) == (encoding, parts)
