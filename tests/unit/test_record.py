"""Whatever happens to a record, it stays storable, bounded and within the tick's sight."""

from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.harness import START
from tidings.domain import attempts
from tidings.domain.due import next_wakeup
from tidings.domain.lanes import Priority
from tidings.domain.notification import MAX_HISTORY, RETENTION, Delivery, DeliveryState, Event, Notification
from tidings.domain.outcomes import Outcome, Result, Verdict
from tidings.domain.statuses import Status, is_final
from tidings.domain.users import Addresses
from tidings.store.notification_format import NotificationItem, from_item, to_item

CHANNELS = ("sms", "push", "email")
NEW = Notification(
    id="n_1",
    user_id="mira",
    type="order.shipped",
    priority=Priority.NORMAL,
    sender="orders",
    catalog_version="1",
    fingerprint="f",
    sequence="s",
    created_at=START,
    expires_at=START + timedelta(days=3),
    kept_until=START + RETENTION,
    params={"total": 0.1, "": None},
    secret_params={"code": "1"},
    to=Addresses(),
    language=None,
    deliveries=tuple(Delivery(c, DeliveryState(Status.ACCEPTED), due_at=START, ticket="t") for c in CHANNELS),
    history=tuple(Event(START, channel, DeliveryState(Status.ACCEPTED)) for channel in CHANNELS),
)
STEPS = st.tuples(
    st.sampled_from(CHANNELS),
    st.lists(st.sampled_from(Verdict), min_size=3, max_size=3),
    st.none() | st.integers(1, 4000).map(lambda seconds: timedelta(seconds=seconds)),
)


def attempted(record, channel, verdicts, wait):
    delivery = record.delivery(channel)
    if delivery.is_final:
        return record
    claimed = replace(delivery, state=replace(delivery.state, status=Status.SENDING), token="w")
    settled = {device for device, state in delivery.devices.items() if is_final(state.status)}
    targets = [device for device in "abc" if device not in settled] if channel == "push" else [None]
    results = [
        Result(Outcome(verdict), "p", target) for verdict, target in zip(verdicts, targets, strict=False)
    ]
    return attempts.after_attempt(record.with_delivery(claimed), claimed, results, wait, delivery.due_at)


@given(st.lists(STEPS, max_size=12))
def test_any_run_of_attempts_keeps_the_records_promises(steps):
    record = NEW
    for step in steps:
        record = attempted(record, *step)
        unfinished = not all(delivery.is_final for delivery in record.deliveries)
        assert bool(next_wakeup(record, START)) == (unfinished or bool(record.pending_dead_letters))
        assert bool(record.secret_params) == unfinished
        assert all(
            d.state.reason for d in record.deliveries if d.status not in (Status.SENT, Status.ACCEPTED)
        )
        assert from_item(NotificationItem.from_raw_data(to_item(record).serialize())) == record


def test_a_full_history_keeps_its_beginning_and_its_end():
    record = NEW
    for _ in range(MAX_HISTORY):
        record = attempted(record, "sms", [Verdict.RETRY], timedelta(seconds=1))
    record = attempted(record, "sms", [Verdict.OK], None)
    assert (len(record.history), record.history[:3]) == (MAX_HISTORY, NEW.history)
    assert record.history[-1].state.status is Status.SENT


def test_a_final_status_cannot_be_left():
    sent = attempted(NEW, "sms", [Verdict.OK], None)
    with pytest.raises(ValueError, match="cannot go from sent"):
        sent.with_delivery(NEW.delivery("sms"))
