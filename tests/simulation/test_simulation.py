"""The quick set of seeds, and proof that the simulation replays and can fail."""

import os
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import pytest

from tests.simulation.faults import Fault
from tests.simulation.runner import simulator
from tests.simulation.scheduler import Crash, Invocation, Scheduler
from tests.support.tools import ROOT
from tidings.domain import recovery
from tidings.domain.lanes import Lane, Priority
from tidings.domain.notification import Notification
from tidings.pipeline import tick
from tidings.pipeline.checks.check import check
from tidings.pipeline.deliver import prepare
from tidings.store.notification_format import NotificationItem
from tidings.store.table import Item

QUICK = range(10)


@pytest.fixture
def run():
    with simulator() as run_seed:
        yield run_seed


def test_the_quick_set_keeps_the_promises_under_every_kind_of_fault_and_replays(run):
    results = [run(seed) for seed in QUICK]
    failed = [result.report() for result in results if result.breaches]
    assert not failed, "\n\n".join(failed)
    assert set(sum((result.fired for result in results), Counter())) == set(Fault)
    assert set(sum((result.judged for result in results), Counter())) == {1, 2, 3, 4, 5}
    assert run(QUICK[1]).trace == results[1].trace != results[2].trace


def test_nothing_of_an_invocation_takes_effect_after_its_crash():
    scheduler, done = Scheduler(0), []

    def call(name, seconds):
        scheduler.sleep(seconds)
        done.append(name)

    def work(seconds):
        try:
            call(f"call after {seconds} s", seconds)
            scheduler.crash()
        finally:
            call("clean-up", 0)

    def invoke():
        with pytest.raises(Crash):
            scheduler.in_parallel(work, [2, 1], Invocation("worker", None, 0, 60_000))
        call("the next invocation", 0)

    scheduler.spawn(invoke)
    scheduler.run()
    assert done == ["call after 1 s", "the next invocation"]


@pytest.mark.slow
def test_a_seed_replays_in_another_process_whatever_its_hash_order(run):
    run(4)
    expected = "\n".join(run(5).lines())
    for hash_seed in ("1", "2"):
        replayed = subprocess.run(
            [sys.executable, "-m", "tests.simulation", "--seed", "5"],
            cwd=ROOT,
            env={**os.environ, "PYTHONHASHSEED": hash_seed},
            capture_output=True,
            text=True,
            check=True,
        )
        assert replayed.stdout == f"{expected}\n\nSeed 5 kept every promise.\n"


def without_the_claims_condition(monkeypatch):
    monkeypatch.setattr(
        NotificationItem, "update", lambda item, actions, *_, **__: Item.update(item, actions)
    )


def without_recovery(monkeypatch):
    for module in (recovery, tick):
        monkeypatch.setattr(module, "presumed_lost", lambda *_: False)


def without_the_consent_check(monkeypatch):
    """Only the one before the send: `accept` still makes its own."""

    def lenient(deployment, candidate, *more):
        return check(deployment, replace(candidate, topic=replace(candidate.topic, mandatory=True)), *more)

    monkeypatch.setattr(prepare, "check", lenient)


def with_urgent_in_the_bulk_lanes(monkeypatch):
    def lane(record, channel):
        return Lane(channel, Priority.BULK if record.priority is Priority.URGENT else record.priority)

    monkeypatch.setattr(Notification, "lane", lane)


def with_a_history_that_omits_the_end(monkeypatch):
    monkeypatch.setattr(Notification, "with_event", lambda record, event: record)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("damage", "promise"),
    [
        (without_recovery, 1),
        (without_the_claims_condition, 2),
        (with_urgent_in_the_bulk_lanes, 3),
        (without_the_consent_check, 4),
        (with_a_history_that_omits_the_end, 5),
    ],
)
def test_damage_to_the_product_is_caught(run, monkeypatch, damage, promise):
    """Each breaks its promise in a good share of all seeds, so no one seed is relied on."""
    damage(monkeypatch)
    results = (run(seed) for seed in range(30))
    caught = next((each for each in results if promise in (b.promise for b in each.breaches)), None)
    assert caught is not None
    assert caught.report().endswith(f"python -m tests.simulation --seed {caught.seed}")
