"""An activity's say in the pipeline: each reminder tells its provider who did what to which thing."""

from collections.abc import Mapping
from dataclasses import asdict

from tidings.domain.subscriptions import Activity
from tidings.pipeline.owners import Owner


class ActivityOwner(Owner):
    def labels(self) -> Mapping[str, str]:
        activity = self.record.data(Activity)
        return asdict(activity) if activity else {}
