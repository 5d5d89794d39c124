"""The sandbox's bucket. Uploads come to the sandbox's own server, since moto has none."""

import threading
from typing import TYPE_CHECKING

from tidings.store.objects import Objects

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client


class Bucket(Objects):
    """The bucket is created when it is first used, since loading moto's S3 would slow every start."""

    def __init__(self, name: str, url: str) -> None:
        super().__init__(name)
        self.upload_url = lambda key: f"{url}/_sandbox/{key}"
        self._made = False
        self._making = threading.Lock()

    @property
    def client(self) -> "S3Client":
        client = super().client
        with self._making:
            if not self._made:
                client.create_bucket(Bucket=self.bucket_name)
                self._made = True
        return client
