"""Build Horovod into this Python environment, so that several workers can train.

It needs g++ and make, fetches Horovod's source with pip, and takes a few minutes.

examples:
  nmt install-horovod
  CC=gcc-13 CXX=g++-13 nmt install-horovod
"""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none."""


def run(arguments: argparse.Namespace) -> None:
    from nmt.cluster.horovod_build import build_horovod

    build_horovod()
    print("Horovod is installed. `cluster.workers: auto` now starts a rank for each GPU or core.")
