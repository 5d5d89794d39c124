"""All the listeners of a deployment."""

from collections.abc import Iterable

from tidings.domain.notification import Notification, OutboundEvent
from tidings.listeners.base import Listener, detail_of
from tidings.listeners.bus import Bus
from tidings.listeners.webhook import Webhook
from tidings.log import log_error
from tidings.project.config import Config
from tidings.store.queues import QueueMessage


def queued_listeners(config: Config) -> dict[str, Listener]:
    """By their queues. Each has its own, so that one that is down holds up no other."""
    outbound = config.outbound
    bus: list[Listener] = [Bus(outbound, config.deployment.event_bus)] if outbound.events else []
    return {
        each.queue: each for each in (*bus, *(Webhook(n, outbound) for n in outbound.webhooks)) if each.queue
    }


class Fanout:
    def __init__(self, config: Config, *direct: Listener) -> None:
        self.queued = queued_listeners(config)
        self._direct = direct

    def is_wanted(self, record: Notification, event: OutboundEvent) -> bool:
        return any(listener.wants(record, event) for listener in self.queued.values())

    def messages(self, record: Notification, events: Iterable[OutboundEvent]) -> list[QueueMessage]:
        return [
            QueueMessage(queue, {"detail": detail_of(record, event)})
            for event in events
            for queue, listener in self.queued.items()
            if listener.wants(record, event)
        ]

    def tell_direct(self, record: Notification) -> None:
        for listener in self._direct:
            try:
                listener.tell(
                    [detail_of(record, n) for n in record.new_events if listener.wants(record, n)], ()
                )
            except Exception as error:
                log_error("listener failed", error, notification_id=record.id)
