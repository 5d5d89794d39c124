"""The files of the shop, which is the project that tests run, and ways to vary them."""

import shutil
from pathlib import Path

SHOP = Path(__file__).with_name("shop")
SHIPPED_RULE = """
[[inbound]]
name = "shipped"
source = "shop.orders"
detail_type = "Order Shipped"
type = "order.shipped"
user_id = "detail.customer.id"
idempotency_key = "detail.orderId"
params = { order = "detail.orderId", note = "detail.note" }
"""


def write_project(folder, files=None, base=SHOP):
    """A copy of the shop, with these files added, replaced or (for None) removed."""
    shutil.copytree(base, folder, dirs_exist_ok=True)
    for name, content in (files or {}).items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink()
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def replaced(text, old, new, count=-1):
    """As `str.replace`, but fails if `old` is not there, so that a test cannot quietly vary nothing."""
    assert old in text, f"{old!r} is not in:\n{text}"
    return text.replace(old, new, count)


def shop_file(name):
    return (SHOP / name).read_text()


def smtp_config(port, security="none"):
    """The shop's tidings.toml, with its email going through an SMTP server on loopback."""
    relay = f'kind = "smtp"\nfrom = "Shop <hello@shop.example>"\nhost = "127.0.0.1"\nport = {port}\n'
    config = replaced(shop_file("tidings.toml"), 'email = ["ses"]', 'email = ["relay"]')
    return f'{config}[providers.relay]\n{relay}security = "{security}"\n'


def backup_config(**settings):
    """The shop's tidings.toml with a second SMS gateway. Each keyword adds lines to that provider."""
    config = replaced(shop_file("tidings.toml"), 'sms = ["twilio"]', 'sms = ["twilio", "aws"]')
    config += '[providers.aws]\nkind = "aws_sms"\nfrom = "+12025550101"\nbase_url = "http://127.0.0.1:9"\n'
    for name, lines in settings.items():
        config = replaced(config, f"[providers.{name}]\n", f"[providers.{name}]\n{lines}\n")
    return {"tidings.toml": config}


def configured(top="", rest=""):
    """The shop's tidings.toml, with these lines above and below it."""
    return {"tidings.toml": f"{top}\n{shop_file('tidings.toml')}\n{rest}\n"}


def simple_type(name, priority, channel, top="", rest="", content=None):
    """The file of a type on one channel, with these lines above and below its content."""
    content = content or ('subject = "Hello"\ntext = "Hello."' if channel == "email" else 'body = "Hello."')
    head = f'priority = "{priority}"\nchannels = ["{channel}"]\n{top}\n'
    return {f"types/{name}.toml": f"{head}[content.en.{channel}]\n{content}\n{rest}\n"}


LIKED = simple_type(
    "liked",
    "normal",
    "sms",
    rest='[params]\nwho = "Ann"\nphoto = "p"\n[group]\nby = "photo"\nwindow = "2m"\ndistinct = "who"',
    content='body = "{{ who }}{% if group.count > 1 %} and {{ group.count - 1 }} others{% endif %} '
    'liked {{ group.items[0].photo }}"',
)


def digestible(name, ranking, top=""):
    rest = f"""
[content.en.push]
body = "{{{{ text }}}}"
[content.en.digest]
line = "{name}: {{{{ text }}}}"
url = "{{{{ link }}}}"
[params]
text = "Hello"
[defaults]
link = ""
[digest]
{ranking}
"""
    [(path, text)] = simple_type(name, "normal", "email", top, rest).items()
    return {path: replaced(text, '["email"]', '["email", "push"]')}


DIGESTIBLE = {
    **digestible("mention", "weight = 1\ndecay_per_hour = 0.1", 'category = "orders"'),
    **digestible("like", "weight = 0.2\ndecay_per_hour = 0.5"),
}


NOTE = simple_type(
    "note",
    "normal",
    "inbox",
    rest='[params]\ntext = "Hello"\n[defaults]\nlink = ""',
    content='title = "{{ text }}"\nurl = "{{ link }}"',
)
FOLLOWING = """
[subscriptions.reasons]
created = ["comment", "like"]
liked = ["comment"]
[subscriptions.actions.comment]
type = "commented"
target_types = ["post"]
[subscriptions.actions.like]
type = "post.liked"
target_types = ["post"]
default = false
"""
SOCIAL = {
    **NOTE,
    **simple_type(
        "commented",
        "normal",
        "inbox",
        rest='[params]\nactorName = "Ann"\ncontent = "Nice"',
        content='title = "{{ actorName }} commented"\nbody = "{{ content }}"',
    ),
    **simple_type(
        "post.liked",
        "normal",
        "inbox",
        rest='[params]\ntarget = "p"\n[group]\nby = "target"\nwindow = "2m"',
        content='title = "{{ group.count }} liked {{ target }}"',
    ),
    "catalog.toml": shop_file("catalog.toml") + FOLLOWING,
}
