"""What import-linter cannot see: features named in the pipeline, and modules loaded without need."""

import re
import subprocess
import sys

import pytest

from tests.support.tools import ROOT
from tidings import registry
from tidings.pipeline.owners import Owner, owner_class

FEATURE_WORDS = re.compile(
    r"campaign|digest|group|bundle|activit|remind|subscri[bp](?<!unsubscrib)|announce", re.I
)


def test_the_pipeline_names_no_feature_in_its_code_or_its_comments():
    files = list((ROOT / "layers/tidings/pipeline").rglob("*.py"))
    lines = [(file.name, line) for file in files for line in file.read_text().splitlines()]
    assert len(files) > 20
    assert [(name, line) for name, line in lines if FEATURE_WORDS.search(line)] == []


def test_all_that_is_registered_exists():
    assert all(issubclass(owner_class(name), Owner) for name in registry.OWNERS)
    assert all(callable(registry.load(step)) for step in registry.TASKS.values())


@pytest.mark.parametrize("function", ["ingest", "inbound", "deliver", "tick", "receipts"])
def test_a_function_on_the_plain_path_starts_without_any_feature_or_old_name(function):
    program = f"import sys, tidings_functions.{function}; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout.split()
    assert f"tidings_functions.{function}" in loaded
    assert [
        name for name in loaded if name.startswith(("tidings.features", "tidings.compat.a", "chardet"))
    ] == []
