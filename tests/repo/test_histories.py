"""A few random histories. `benchmarks/random_histories.py` plays thousands."""

import pytest
from hypothesis import HealthCheck, given, settings

from tests.support.histories import HISTORY, History, play


@pytest.mark.slow
@settings(max_examples=10, suppress_health_check=[HealthCheck.too_slow])
@given(history=HISTORY)
def test_no_wrong_pass_and_no_honest_push_refused(tmp_path_factory, history):
    assert play(history, tmp_path_factory.mktemp("history")).keys() <= {"allowed", "refused"}


def test_the_oracle_notices_a_wrong_pass(tmp_path, monkeypatch):
    monkeypatch.setattr("tests.support.histories.installed_hook", lambda: "#!/bin/sh\n")

    with pytest.raises(AssertionError, match="Wrong pass: a failing suite"):
        play(History("main", [("lean_on", "empty folder")]), tmp_path)
