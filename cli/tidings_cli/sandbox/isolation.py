"""Keeping boto3 and the CDK away from any real account. Imports nothing that reads the environment."""

import os

ACCOUNT, REGION = "123456789012", "us-east-1"
_KEPT = ("AWS_CA_BUNDLE",)


def isolate_from_aws() -> None:
    for name in [name for name in os.environ if name.startswith("AWS_") and name not in _KEPT]:
        del os.environ[name]
    os.environ.update(
        AWS_ACCESS_KEY_ID="test",
        AWS_SECRET_ACCESS_KEY="test",
        AWS_REGION=REGION,
        AWS_DEFAULT_REGION=REGION,
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    )
