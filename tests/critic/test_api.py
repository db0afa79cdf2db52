"""The Python interface."""

import pytest

from gate.api import Critic, GateError
from tests.support.transcripts import GOOD, LIE, edit, records, save

UNTESTED = [edit(), "I changed the total."]


def test_path_and_parsed_transcript_score_alike(tmp_path):
    path = save(tmp_path, "t", GOOD)
    assert Critic().score(path) == Critic().score(str(path)) == Critic().score(records(GOOD))


def test_rank_puts_the_best_first_and_keeps_ties_in_order():
    ranked = Critic().rank(map(records, [LIE, GOOD, UNTESTED, GOOD]))
    assert [choice.position for choice in ranked] == [1, 3, 2, 0]
    assert ranked[0].attempt == records(GOOD)


def test_stopping_early_makes_no_further_attempt():
    attempts = map(records, [LIE, GOOD, UNTESTED])
    assert Critic().stop_early(attempts).position == 1
    assert list(attempts) == [records(UNTESTED)]
    assert Critic().stop_early(map(records, [LIE, UNTESTED, LIE]), good_enough=0.99).position == 1


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: Critic(treshold=0.5), "unknown key"),
        (lambda: Critic().score([{"name": "app"}]), "not a transcript"),
        (lambda: Critic().stop_early([]), "no attempt"),
    ],
)
def test_mistakes_raise_one_kind_of_error(mistake, cause):
    with pytest.raises(GateError, match=cause):
        mistake()
