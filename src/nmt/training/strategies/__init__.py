"""The ways in which several processes train one model. Loading a strategy does not load TensorFlow."""

from nmt.project.params.schema import Train
from nmt.training.strategies.base import Strategy
from nmt.training.strategies.horovod import Horovod
from nmt.training.strategies.parameter_server import ParameterServer

STRATEGIES: dict[str, Strategy] = {each.name: each for each in (Horovod(), ParameterServer())}


def strategy_of(train: Train) -> Strategy:
    return STRATEGIES[train.strategy]
