import pytest

from tests.support.projects import replaced, shop_file


def test_varying_a_file_fails_if_the_text_is_not_in_it():
    config = shop_file("tidings.toml")
    assert 'email = ["relay"]' in replaced(config, 'email = ["ses"]', 'email = ["relay"]')
    with pytest.raises(AssertionError, match="is not in"):
        replaced(config, 'email = ["sse"]', 'email = ["relay"]')
