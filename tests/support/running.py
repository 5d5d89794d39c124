"""`tidings dev` as a process of its own."""

import json
import re
from contextlib import contextmanager
from types import SimpleNamespace

import httpx

from tests.support import tools
from tests.support.responses import ok


@contextmanager
def dev(folder, *arguments, program=tools.BIN / "tidings", env=None):
    log = folder / "dev.log"
    with tools.process([program, "dev", "--port", "0", *arguments], log, cwd=folder, env=env) as process:

        def greeting():
            assert process.poll() is None, log.read_text()
            return re.search(r"TIDINGS_URL=(\S+) TIDINGS_KEY=(\S+)", log.read_text())

        url, key = tools.eventually(greeting).groups()
        headers = {"Authorization": f"Bearer {key}"}
        with httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=60) as api:
            ok(api.get("/health"))
            yield SimpleNamespace(url=url, key=key, api=api, log=log, process=process)


def first_notification(sandbox):
    """Run the curl lines that the sandbox printed, and return the history that the last one shows."""
    send, outbox, history = re.findall(r"^ +(curl .*)$", sandbox.log.read_text(), re.MULTILINE)

    def curl(line):
        return json.loads(tools.run(["sh", "-c", f"{line} --noproxy '*'"]).stdout)

    sent = curl(send)["notificationId"]
    [arrived] = tools.eventually(lambda: curl(outbox)["items"])
    assert arrived["notificationId"] == sent
    [view] = tools.eventually(
        lambda: [item for item in curl(history)["items"] if item["status"] != "sending"]
    )
    return view
