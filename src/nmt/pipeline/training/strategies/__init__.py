"""The ways in which several processes train one model. Loading a strategy does not load TensorFlow."""

from nmt.pipeline.project.params.schema import Train
from nmt.pipeline.training.strategies.base import Strategy
from nmt.pipeline.training.strategies.horovod import Horovod
from nmt.pipeline.training.strategies.parameter_server import ParameterServer

STRATEGIES: dict[str, Strategy] = {each.name: each for each in (Horovod(), ParameterServer())}


def strategy_of(train: Train) -> Strategy:
    return STRATEGIES[train.strategy]
