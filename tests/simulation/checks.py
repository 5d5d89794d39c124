"""The five promises, judged by the ledger, the providers' calls and what the API shows at the end."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from tests.simulation.ledger import KINDS
from tests.simulation.scheduler import time_of_day
from tidings.domain.breaker import FAILURES_TO_OPEN
from tidings.domain.outcomes import Verdict

PROMISES = {
    0: "Only a fault causes an error",
    1: "Accepted is never lost",
    2: "One request, one arrival",
    3: "Urgent waits for nothing else",
    4: "No means no",
    5: "Every outcome has a reason",
}
_FINAL = ("sent", "delivered", "failed", "expired", "cancelled", "suppressed")
_URGENT_WITHIN = 3000  # a poll, a few calls, and at worst a place in urgent's own line for the rate
_PROVIDER_RECOVERS = 600_000  # a breaker's longest wait between probes, twice
_EXPLAINED_BY = {
    "opted_out": ("opt-out",),
    "unsubscribed": ("unsubscribe",),
    "quiet_hours": ("quiet hours",),
    "user_erased": ("erasure",),
    "address_suppressed": ("bounce", "complaint"),
    "no_address": ("erasure",),  # whoever has the id next has no device at first
}


@dataclass(frozen=True)
class Breach:
    promise: int
    text: str
    about: tuple[str, ...] = ()  # ids and tags, to pick the lines of the trace by


class Checks:
    def __init__(self, world, ledger, views, campaign):
        self.judged = Counter()  # how often each promise had something to say
        self._world, self._ledger, self._views, self._campaign = world, ledger, views, campaign
        self._calls = world.vendors.calls
        self._by_id = {id_: request for request in ledger.requests.values() for id_ in request.ids}
        self._bundles = {d["carriedBy"] for view in views.values() for d in view["deliveries"]}

    def breaches(self):
        return [
            *(Breach(0, text) for text in (*self._world.errors, *self._ledger.surprises)),
            *self._never_lost(),
            *self._one_arrival(),
            *self._urgent_first(),
            *self._no_means_no(),
            *self._reasons(),
        ]

    def _never_lost(self):
        for id_, request in self._by_id.items():
            self.judged[1] += 1
            channels = [d["channel"] for d in self._views[id_]["deliveries"]] if id_ in self._views else []
            if sorted(channels) != sorted(request.kind.channels):
                yield Breach(1, f"{request.tag} was accepted, and has deliveries for {channels}", (id_,))
        for id_, view in self._views.items():
            for delivery in view["deliveries"]:
                if delivery["status"] not in _FINAL:
                    yield Breach(1, f"{id_} is still {delivery['status']} on {delivery['channel']}", (id_,))
        yield from self._campaign_ended()

    def _campaign_ended(self):
        campaign, about = self._campaign, (self._ledger.campaign_id,)
        counts = Counter({status: count for status, count in campaign["counts"].items() if count})
        recipients = [request for request in self._ledger.requests.values() if request.in_campaign]
        records = [view for view in self._views.values() if view["campaignId"]]
        spared = [r for r in recipients if self._asked(r, "email", "erasure", "cancellation")]
        if campaign["status"] not in ("completed", "cancelled") or not counts.keys() <= set(_FINAL):
            yield Breach(1, f"the campaign is still {campaign['status']}, with {dict(counts)}", about)
        elif counts.total() != len(recipients):
            yield Breach(1, f"the campaign counts {dict(counts)} of {len(recipients)} recipients", about)
        for request in recipients:
            if request not in spared and not any(view["userId"] == request.user for view in records):
                yield Breach(1, f"the campaign made no notification for {request.user}", about)

    def _one_arrival(self):
        for request in self._ledger.requests.values():
            if len(set(request.ids)) > 1:
                yield Breach(2, f"repeats of {request.tag} were given different ids", tuple(request.ids))
        series = defaultdict(list)
        for call in self._calls:
            for tag in call.tags:
                series[tag, call.channel, call.address].append(call)
        for (tag, channel, address), calls in series.items():
            self.judged[2] += 1
            request, arrivals = self._ledger.requests[tag], [call for call in calls if call.arrived]
            about = (tag, *dict.fromkeys(call.notification_id for call in calls))
            if self._ledger.owners[address] != request.user:
                yield Breach(2, f"{tag} was for {request.user}, and went to {address}", about)
            if len(arrivals) < 2:
                continue
            # The one exception: the outcome was unknown, the type resends, and the history says so.
            first, text = arrivals[0], f"{tag} arrived {len(arrivals)} times at {address}"
            if len(arrivals) > 2 or not first.is_in_doubt or not request.kind.resends:
                yield Breach(2, text, about)
            elif first.notification_id != arrivals[1].notification_id or first is arrivals[1]:
                yield Breach(2, f"{text}, and not by a resend", about)
            elif not self._admits_doubt(first.notification_id, channel):
                yield Breach(2, f"{text}, and its history shows no unknown outcome", about)

    def _urgent_first(self):
        for call in self._calls:
            urgent = any(self._ledger.requests[tag].kind.urgent for tag in call.tags)
            if urgent != (call.invocation.queue == f"{call.channel}-urgent"):
                yield Breach(3, f"{call.tags} went through {call.invocation.queue}", (call.notification_id,))
        for request in self._ledger.requests.values():
            if not (request.kind.urgent and request.undisturbed):
                continue
            id_, channel = request.ids[0], request.kind.channels[0]
            by = max(request.accepted_at, request.send_at or 0) + _URGENT_WITHIN
            if self._had_trouble_of_its_own(request, channel, by):
                continue
            self.judged[3] += 1
            if not any(c.notification_id == id_ and c.channel == channel and c.at <= by for c in self._calls):
                yield Breach(3, f"{request.tag} had not reached its provider by {time_of_day(by)}", (id_,))

    def _had_trouble_of_its_own(self, request, channel, by):
        """A backlog, a slow provider or a fault in any other lane is no excuse."""
        world, id_, since = self._world, request.ids[0], request.asked_at
        jam = world.queues.slow_spell if world.queues.slow_channel == channel else range(0)
        ticks = [each for each in world.lambdas.invocations if each.queue == "tick-urgent" and each.struck]
        bad_ticks = [each.began for each in ticks] + [
            at for name, at in world.lambdas.missed_ticks if name == "tick-urgent"
        ]
        return (
            id_ in world.faults.touched
            or (jam and jam.start <= by and since < jam.stop)
            or any(
                id_ in each.holds | each.wrote and each.struck and each.began <= by
                for each in world.lambdas.invocations
            )
            or (request.send_at and any(since - 60_000 <= at <= by for at in bad_ticks))
            or self._asked(request, channel, "erasure", "bounce", "cancellation")
            or self._died(request.user, channel)
            or self._provider_was_down(channel, since, by)
        )

    def _provider_was_down(self, channel, since, by):
        """Every priority waits for a provider that has asked for a pause, or whose breaker may be open."""
        calls = [c for c in self._calls if c.channel == channel and since - _PROVIDER_RECOVERS < c.at <= by]
        paused = any(c.verdict is Verdict.THROTTLED and since - c.at < 60_000 for c in calls)
        return paused or sum(c.verdict in (Verdict.RETRY, Verdict.UNKNOWN) for c in calls) >= FAILURES_TO_OPEN

    def _no_means_no(self):
        """A no that comes between the last check and the call cannot be honoured by anyone.

        That check must be made after the worker started, and after its previous attempt.
        """
        for position, call in enumerate(self._calls):
            earlier = [
                other.at
                for other in self._calls[:position]
                if (other.invocation, other.notification_id) == (call.invocation, call.notification_id)
                and other.attempt < call.attempt
            ]
            checked_after = max([call.invocation.began, *earlier])
            for request in (self._ledger.requests[tag] for tag in call.tags):
                about, went = (request.tag, call.notification_id, *request.ids[:1]), time_of_day(call.at)
                for no in self._ledger.noes:
                    binding = no.since < checked_after and call.at < no.until
                    if no.what == "quiet hours" and self._is_a_digest_on_demand(call, request.user):
                        continue
                    if binding and no.covers(request, call.channel, call.address):
                        text = f"{request.tag} went at {went}, after the {no.what} of {time_of_day(no.since)}"
                        yield Breach(4, text, about)
                if request.accepted_at and checked_after >= request.deadline(request.accepted_at):
                    yield Breach(4, f"{request.tag} went at {went}, after it had expired", about)
                if request.send_at and call.at < request.send_at - 500:  # the product's allowance for clocks
                    yield Breach(4, f"{request.tag} went at {went}, before its time", about)

    def _is_a_digest_on_demand(self, call, user):
        """Whoever asks for their digest now has set their own quiet hours aside for it."""
        asked = any(
            each[:2] == (user, call.channel) and each[2] < call.at for each in self._ledger.digests_asked
        )
        return asked and self._views[call.notification_id]["type"] not in KINDS

    def _reasons(self):
        for id_, view in self._views.items():
            for delivery in (each for each in view["deliveries"] if each["status"] in _FINAL):
                self.judged[5] += 1
                self.judged[4] += delivery["status"] in ("suppressed", "cancelled", "expired")
                if fault := self._untruth(view, delivery):
                    standing = " ".join(filter(None, (delivery["status"], delivery["reason"])))
                    about = tuple(filter(None, (id_, delivery["carriedBy"])))
                    yield Breach(5, f"{id_} is {standing} on {delivery['channel']}, but {fault}", about)

    def _untruth(self, view, delivery):
        """What is wrong with how the API says that a delivery ended, if anything."""
        id_, channel, status = view["notificationId"], delivery["channel"], delivery["status"]
        if not any(e["channel"] == channel and e["event"] == status for e in view["history"]):
            return "its history does not say so"
        if status in ("failed", "suppressed", "expired") and not delivery["reason"]:
            return "it has no reason"

        request, sent_as = self._request_of(view), delivery["carriedBy"] or id_
        own = [c for c in self._calls if c.channel == channel and c.notification_id == sent_as]
        shown = [c for c in self._calls if request and c.channel == channel and request.tag in c.tags]
        calls = shown if request else own
        if status in ("sent", "delivered"):
            # An item whose type was off as its digest was made, and on again as that went, is only counted.
            off = request and self._asked(request, channel, "opt-out")
            counted = [call for call in own if off and call.counts_more]
            return None if any(call.arrived for call in (*calls, *counted)) else "no provider took it"
        if not self._has_cause(view, delivery, request, own):
            return "nothing happened that would cause that"
        for call in (each for each in calls if each.arrived):
            carried = call.notification_id != id_
            # A member is settled after its bundle, and an erasure in between cuts the link to that.
            overtaken = carried and self._asked(request, channel, "erasure")
            doubted = call.is_in_doubt and self._admits_doubt(call.notification_id, channel)
            if not (delivery["reason"] == "bounced" or doubted or overtaken):
                return "it arrived"
        return None

    def _has_cause(self, view, delivery, request, calls):
        channel, reason, verdicts = delivery["channel"], delivery["reason"], [c.verdict for c in calls]
        sent_as = delivery["carriedBy"] or view["notificationId"]
        workers = [each for each in self._world.lambdas.invocations if sent_as in each.holds]
        requests = [request] if request else self._could_be_in(view)

        def asked(*what):
            return any(self._asked(each, channel, *what) for each in requests)

        match delivery["status"], reason:
            case "cancelled", "not_enqueued":
                return request is None or not request.ids
            case "cancelled", None:  # a bundle is, when all that it showed has left
                return asked("cancellation") or (not request and any(each.expires_at for each in requests))
            case "expired", "deadline_passed":
                # Three days outlast every fault and every wait here, so only a short life can run out.
                return any(each.deadline(each.asked_at) < each.asked_at + 3_600_000 for each in requests)
            case "suppressed", "not_needed":
                return (sent_as, "push", "delivery") in self._ledger.receipts
            case "suppressed", _ if reason in _EXPLAINED_BY:
                gone = reason in ("no_address", "address_suppressed")
                dead = gone and any(self._died(each.user, channel) for each in requests)
                return dead or asked(*_EXPLAINED_BY[reason])
            case "failed", "bounced":
                return (sent_as, channel, "bounce") in self._ledger.receipts
            case "failed", "rejected" | "dead_address":
                return Verdict(reason) in verdicts
            case "failed", "retries_exhausted":
                return Verdict.RETRY in verdicts
            case "failed", "outcome_unknown":
                return Verdict.UNKNOWN in verdicts or any(worker.dead or worker.struck for worker in workers)
            case "failed", "crashed":
                return sent_as in self._world.faults.touched or any(worker.struck for worker in workers)
        return False

    def _request_of(self, view):
        """None for a bundle, and for a stub whose id no sender was told."""
        if request := self._by_id.get(view["notificationId"]):
            return request
        # A group's bundle has its newest member's parameters. Members are buffered first, and it is not.
        is_bundle = view["type"] == "liked" and not any(e["event"] == "buffered" for e in view["history"])
        return None if is_bundle else self._ledger.requests.get(view["params"].get("tag"))

    def _could_be_in(self, view):
        type_name = view["type"] if view["type"] in KINDS else "mention"
        requests = self._ledger.requests.values()
        return [each for each in requests if each.type == type_name and view["userId"] in ("", each.user)]

    def _asked(self, request, channel, *what):
        return any(no.what in what and no.covers(request, channel) for no in self._ledger.noes)

    def _died(self, user, channel):
        dead = (c for c in self._calls if c.verdict is Verdict.DEAD_ADDRESS and c.channel == channel)
        return any(self._ledger.owners[call.address] == user for call in dead)

    def _admits_doubt(self, id_, channel):
        """An erasure takes the history with it."""
        view = self._views[id_]
        said = any(e["channel"] == channel and e["reason"] == "outcome_unknown" for e in view["history"])
        return said or not view["userId"]
