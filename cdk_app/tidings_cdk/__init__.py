"""The CDK app that deploys Tidings, and the construct for an app of your own."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tidings_cdk.construct import Tidings

__all__ = ["Tidings"]


def __getattr__(name: str) -> object:
    # The construct is imported on demand. Importing the CDK starts Node.js, and the command line reads
    # `outputs` on machines that have neither.
    if name != "Tidings":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from tidings_cdk.construct import Tidings

    return Tidings
