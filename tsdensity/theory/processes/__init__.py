"""Stationary processes to simulate from and to check estimates against."""

from tsdensity.theory.processes.base import Process
from tsdensity.theory.processes.gaussian import FractionalGaussianNoise
from tsdensity.theory.processes.linear import AR, ARMA
from tsdensity.theory.processes.markov import IID, CoxIngersollRoss, GaussianCopula
from tsdensity.theory.processes.recursion import Recursion
from tsdensity.theory.processes.threshold import ThresholdAR
from tsdensity.theory.processes.vector import VAR
from tsdensity.theory.processes.volatility import ARCH, GARCH, StochasticVolatility

__all__ = [
    "AR",
    "ARCH",
    "ARMA",
    "GARCH",
    "IID",
    "VAR",
    "CoxIngersollRoss",
    "FractionalGaussianNoise",
    "GaussianCopula",
    "Process",
    "Recursion",
    "StochasticVolatility",
    "ThresholdAR",
]
