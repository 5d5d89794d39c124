"""One thin entry point per Lambda function."""

import gc
import os

import tidings  # noqa: F401 - which keeps the old paths of this package importable

if "LAMBDA_TASK_ROOT" in os.environ:
    # A cold start makes many objects that stay. At the usual 700, it would look through them again and again.
    gc.set_threshold(50_000)
