import pytest

from tests.support.harness import shop_file


@pytest.fixture
def live_shop(open_shop, undo, monkeypatch):
    """The shop, really sending through one provider to a fake on loopback."""

    def start(name, fake, secret=None, extra="", files=None):
        undo.enter_context(fake)
        if secret:
            monkeypatch.setenv(f"TIDINGS_SECRET_{name.upper()}", secret)
        config = shop_file("tidings.toml").replace("http://127.0.0.1:9", fake.url)
        config = config.replace(f'kind = "{name}"', f'kind = "{name}"\n{extra}')
        return open_shop({"tidings.toml": config, **(files or {})}, live=[name])

    return start
