"""Two jobs may ask the forge at once, and either may be the first to save its answer."""

import pytest

from onward.actions.board._site import Site
from onward.model.board import Survey
from onward.model.errors import ErrorKind, Problem
from onward.system.home import Home

DOWN = Problem.of(ErrorKind.FORGE_UNREACHABLE, "It is down.", "")
EARLIER = Survey(at=1, me="ada", writers=["ada"])
ANSWERED = Survey(at=2, me="ada", writers=["ada", "bob"])


@pytest.fixture(params=[1, -1], ids=["older first", "newer first"])
def saved(request, tmp_path):
    def save(*surveys):
        site = Site(Home.at(tmp_path, {}), tmp_path)
        for survey in (EARLIER, *surveys[:: request.param]):
            site.save_survey(survey, EARLIER)
        return site.last_survey()

    return save


def test_a_survey_that_failed_does_not_bring_back_what_it_began_from(saved):
    failed = Survey(at=3, me="ada.l", writers=["ada"], problem=DOWN)

    assert saved(ANSWERED, failed) == Survey(at=3, me="ada.l", writers=["ada", "bob"], problem=DOWN)


def test_the_newer_of_two_answers_counts(saved):
    newer = Survey(at=3, me="ada", writers=["ada"])

    assert saved(ANSWERED, newer) == newer
