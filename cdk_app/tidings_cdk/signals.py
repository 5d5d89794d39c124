"""The CloudWatch metrics of a deployment, as its alarms and its dashboard name them."""

from collections.abc import Iterable
from dataclasses import dataclass

from aws_cdk import Duration
from aws_cdk.aws_cloudwatch import Metric

from tidings.listeners.metrics import DIMENSION, NAMESPACE

AGE, DEPTH = "ApproximateAgeOfOldestMessage", "ApproximateNumberOfMessagesVisible"
_MINUTE = Duration.minutes(1)


@dataclass(frozen=True)
class Signals:
    stack: str
    api_id: str

    def own(self, name: str, statistic: str = "Sum") -> Metric:
        """Returns one of the metrics that Tidings itself writes."""
        return _metric(NAMESPACE, name, {DIMENSION: self.stack}, statistic)

    def api(self, name: str, statistic: str = "Sum") -> Metric:
        return _metric("AWS/ApiGateway", name, {"ApiId": self.api_id}, statistic)

    def queues(self, name: str, queues: Iterable[str]) -> list[Metric]:
        return [
            _metric("AWS/SQS", name, {"QueueName": f"{self.stack}-{queue}"}, "Maximum", label=queue)
            for queue in queues
        ]

    def account(self, name: str, statistic: str) -> Metric:
        """Returns a Lambda metric for all the account's functions in the region, which share one quota."""
        return _metric("AWS/Lambda", name, {}, statistic)


def _metric(
    namespace: str, name: str, dimensions: dict[str, str], statistic: str, label: str | None = None
) -> Metric:
    return Metric(
        namespace=namespace,
        metric_name=name,
        dimensions_map=dimensions,
        statistic=statistic,
        period=_MINUTE,
        label=label,
    )
