"""Keeping what XLA has compiled for a CPU, for the other ranks and later runs. Each new shape takes seconds."""

import hashlib
import importlib.metadata
import os
import shutil
from pathlib import Path

from nmt.pipeline.training.job import Job
from nmt.system import machine


def keep_kernels(job: Job) -> None:
    """Before TensorFlow is imported. A host that does not see the project keeps none."""
    if folder := _folder(job):
        # TensorFlow splits these flags at spaces, unless the value is quoted.
        flag = f'--tf_xla_persistent_cache_directory="{folder}"'
        os.environ["TF_XLA_FLAGS"] = f"{flag} {os.environ.get('TF_XLA_FLAGS', '')}"


def forget_kernels(job: Job) -> None:
    """After a crash, since a power cut may have damaged one. The restart then compiles anew."""
    if folder := _folder(job):
        shutil.rmtree(folder, ignore_errors=True)


def _folder(job: Job) -> Path | None:
    """It holds machine code, so each kind of processor has its own."""
    if job.gpus or not job.kernels or not os.access(job.kernels.parent, os.W_OK) or {'"', "\\"} & set(str(job.kernels)):
        return None
    versions = importlib.metadata.version("tensorflow"), os.environ.get("XLA_FLAGS")
    kind = repr([machine.cpu_name(), sorted(machine.cpu_flags()), *versions])
    return job.kernels / hashlib.sha256(kind.encode()).hexdigest()[:16]
