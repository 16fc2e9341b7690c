"""The asymptotic theory of the kernel estimate as functions of a process, and checks of it by simulation."""

from tsdensity.theory.asymptotics import (
    aimse,
    amse,
    bias,
    covariance,
    gaussian_expectations,
    optimal_bandwidth,
    variance,
)
from tsdensity.theory.studies.checks import TheoryCheck, check_theory
from tsdensity.theory.studies.verdicts import Verdict, check_bias, check_covariance, check_limit_law, check_variance
from tsdensity.theory.terms import b1, b2, limit_variance, v1, v2, v3

__all__ = [
    "TheoryCheck",
    "Verdict",
    "aimse",
    "amse",
    "b1",
    "b2",
    "bias",
    "check_bias",
    "check_covariance",
    "check_limit_law",
    "check_theory",
    "check_variance",
    "covariance",
    "gaussian_expectations",
    "limit_variance",
    "optimal_bandwidth",
    "v1",
    "v2",
    "v3",
    "variance",
]
