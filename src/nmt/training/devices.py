"""Setting TensorFlow up for one rank, and choosing the precision."""

import tensorflow as tf

from nmt.project.params.schema import Precision, Train
from nmt.system import machine


def configure(threads: int) -> str:
    """Returns the name of the device that the rank computes on."""
    tf.config.threading.set_intra_op_parallelism_threads(threads)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    gpus = tf.config.list_physical_devices("GPU")
    if not gpus:
        return f"{threads} CPU core{'s' * (threads > 1)}"
    tf.config.experimental.set_memory_growth(gpus[0], True)  # leaves room for CTranslate2
    return str(tf.config.experimental.get_device_details(gpus[0]).get("device_name", "GPU"))


def gpu_capability() -> tuple[int, int] | None:
    gpus = tf.config.list_physical_devices("GPU")
    return tf.config.experimental.get_device_details(gpus[0]).get("compute_capability") if gpus else None


def fastest_precision(capability: tuple[int, int] | None) -> Precision:
    if capability is None:
        return "bfloat16" if machine.cpu_has_bfloat16() else "float32"
    return "bfloat16" if capability >= (8, 0) else "float16" if capability >= (7, 0) else "float32"


def precision_for(train: Train) -> Precision:
    return fastest_precision(gpu_capability()) if train.precision == "auto" else train.precision
