"""Build Horovod into this Python environment, so that several workers can train.

It needs g++ and make, fetches Horovod's source with pip, and takes a few minutes. With nmt's `gpu` extra and the nvcc
of CUDA 12 on PATH, it builds NCCL in, which sums from GPU to GPU.

examples:
  nmt install-horovod
  CC=gcc-13 CXX=g++-13 nmt install-horovod
"""

import argparse

from nmt.pipeline.cluster.horovod_build import build_horovod, why_not_nccl
from nmt.system import machine


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none."""


def run(arguments: argparse.Namespace) -> None:

    print(
        f"Horovod is installed, with {build_horovod()}. `cluster.workers: auto` now starts a rank for each GPU or core."
    )
    if machine.gpu_count() and (reason := why_not_nccl()):
        print(f"GPUs will sum through the CPU, which is slower. NCCL was left out because {reason}.")
