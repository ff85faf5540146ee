"""A stored result as every reader gets it: with the spot checks and weights recorded since."""

import sqlite3

from leafscope.survey.checks.overlay import overlay
from leafscope.survey.result import SurveyResult
from leafscope.survey.stored import stored_result


def current_result(store: sqlite3.Connection, run_id: int) -> SurveyResult | None:
    result = stored_result(store, run_id)
    return overlay(store, result) if result else None
