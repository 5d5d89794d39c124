import pytest

from tidings.domain.addresses import email_address


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("Mira.O'Neil+shop@Example.COM", "Mira.O'Neil+shop@Example.COM"),
        (" \u200bmira@example.com\n", "mira@example.com"),
        ("mira@bücher.example", "mira@bücher.example"),
        ("mira@shop.test", "mira@shop.test"),
    ],
)
def test_an_address_is_kept_as_typed_but_for_the_blanks_around_it(typed, kept):
    assert email_address(typed) == kept


@pytest.mark.parametrize(
    "typed",
    [
        "",
        "mira",
        "mira@shop",
        "a b@example.com",
        "zoë@example.com",
        "a@example.com,b@example.com",
        "a@192.0.2.1",
    ],
)
def test_what_ses_would_refuse_is_refused(typed):
    with pytest.raises(ValueError, match="is not an email address"):
        email_address(typed)
