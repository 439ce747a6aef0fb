"""Tells whether the computed frames of one movie can be trusted: sample, hide and restore, measure, advise, show."""

from wcell_tf.workflows.check.checking import check_movie
from wcell_tf.workflows.check.result import CheckResult

__all__ = ["CheckResult", "check_movie"]
