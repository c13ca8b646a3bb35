"""Setting TensorFlow up for one rank, and choosing the precision."""

from functools import cache

import tensorflow as tf

from nmt.pipeline.project.params.schema import Precision
from nmt.pipeline.training.job import Job
from nmt.system import machine
from nmt.system.units import counted


def configure(threads: int) -> str:
    """Returns the name of the device that the rank computes on."""
    tf.config.threading.set_intra_op_parallelism_threads(threads)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    gpus = tf.config.list_physical_devices("GPU")
    if not gpus:
        return counted(threads, "CPU core")
    tf.config.experimental.set_memory_growth(gpus[0], True)  # leaves room for CTranslate2
    return str(tf.config.experimental.get_device_details(gpus[0]).get("device_name", "GPU"))


@cache
def gpu_capability() -> tuple[int, int] | None:
    gpus = tf.config.list_physical_devices("GPU")
    return tf.config.experimental.get_device_details(gpus[0]).get("compute_capability") if gpus else None


def fastest_precision(capability: tuple[int, int] | None) -> Precision:
    if capability is None:
        return "bfloat16" if machine.cpu_has_bfloat16() else "float32"
    return "bfloat16" if capability >= (8, 0) else "float16" if capability >= (7, 0) else "float32"


def precision_for(job: Job) -> Precision:
    if job.train.precision != "auto":
        return job.train.precision
    fastest = fastest_precision(gpu_capability())
    return "float32" if fastest == "float16" and job.model.norm == "rms" else fastest  # T5 overflows float16


def compiles_whole_pass(job: Job) -> bool:
    """On a CPU, oneDNN's matrix products are faster than XLA's."""
    return gpu_capability() is not None or job.is_narrow


def wait_until_idle() -> None:
    """A GPU works behind the host's back, so a phase's time would be booked under the next."""
    if gpu_capability():
        tf.test.experimental.sync_devices()
