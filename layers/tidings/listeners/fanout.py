"""All the listeners of a deployment."""

from collections.abc import Iterable

from tidings.domain.notification import Notice, Notification
from tidings.listeners.base import Listener, detail_of
from tidings.listeners.bus import Bus
from tidings.listeners.webhook import Webhook
from tidings.log import log_error
from tidings.project.config import Config
from tidings.store.queues import Letter


def queued_listeners(config: Config) -> dict[str, Listener]:
    """By their queues. Each has its own, so that one that is down holds up no other."""
    outbound = config.outbound
    bus: list[Listener] = [Bus(outbound, config.deployment.event_bus)] if outbound.events else []
    return {
        each.queue: each for each in (*bus, *(Webhook(n, outbound) for n in outbound.webhooks)) if each.queue
    }


class Audience:
    def __init__(self, config: Config, *direct: Listener) -> None:
        self.queued = queued_listeners(config)
        self._direct = direct

    def is_owed(self, record: Notification, notice: Notice) -> bool:
        return any(listener.wants(record, notice) for listener in self.queued.values())

    def letters(self, record: Notification, notices: Iterable[Notice]) -> list[Letter]:
        return [
            Letter(queue, {"detail": detail_of(record, notice)})
            for notice in notices
            for queue, listener in self.queued.items()
            if listener.wants(record, notice)
        ]

    def witness(self, record: Notification) -> None:
        for listener in self._direct:
            try:
                listener.tell([detail_of(record, n) for n in record.news if listener.wants(record, n)], ())
            except Exception as error:
                log_error("listener failed", error, notification_id=record.id)
