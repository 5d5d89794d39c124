"""`make openapi`: writes the document that a sandbox serves to docs/openapi.json."""

import json

from tidings_cli.sandbox.isolation import isolate_from_aws


def main():
    isolate_from_aws()  # before boto3 is loaded

    from tests.support.projects import SHOP
    from tests.support.tools import ROOT
    from tidings.project.folder import load_project
    from tidings_cli.sandbox.sandbox import Sandbox

    with Sandbox(load_project(SHOP)) as sandbox:
        reply = sandbox.request("GET", "/v1/openapi.json", {}, b"")
    assert reply.status == 200, reply.body
    (ROOT / "docs/openapi.json").write_text(json.dumps(json.loads(reply.body), indent=2) + "\n")


if __name__ == "__main__":
    main()
