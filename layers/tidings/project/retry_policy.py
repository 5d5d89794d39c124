"""A project's own retry policy: a Python file that defines `wait(attempt, rule)`."""

import runpy
from datetime import timedelta
from pathlib import Path

from tidings.domain.problems import Fault, Invalid
from tidings.domain.retry import RetryPolicy, RetryRule, exponential_backoff
from tidings.project.config import CONFIG_FILE, Config


def load_retry_policy(config: Config, folder: Path) -> RetryPolicy:
    file = config.deployment.retry_policy
    if file is None:
        return exponential_backoff
    try:
        policy: RetryPolicy = runpy.run_path(str(folder / file))["wait"]
        if not isinstance(policy(1, RetryRule()), timedelta | None):
            raise TypeError("it returned something else")
    except Exception as error:
        detail = f"{file} must define wait(attempt, rule), which returns a timedelta or None ({error!r})"
        raise Invalid(Fault(("deployment", "retry_policy"), detail, CONFIG_FILE)) from None
    return policy
