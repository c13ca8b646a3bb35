"""TensorFlow's own servers, through which a parameter server, its workers and their coordinator talk."""

import tensorflow as tf

from nmt.telemetry.usage import Role
from nmt.training.job import Job

TENSORFLOW_JOBS = {"coordinator": "chief", "server": "ps", "worker": "worker"}


def cluster_spec(job: Job) -> tf.train.ClusterSpec:
    return tf.train.ClusterSpec({TENSORFLOW_JOBS[role]: addresses for role, addresses in job.addresses.items()})


def start_server(job: Job, threads: int) -> tf.distribute.Server:
    # A turn blocks a thread while it waits for the other side, so a single thread would deadlock.
    waiting = 2 + 2 * (len(job.addresses["worker"]) if job.role is Role.SERVER else 1)
    config = tf.compat.v1.ConfigProto(intra_op_parallelism_threads=threads, inter_op_parallelism_threads=waiting)
    config.gpu_options.allow_growth = True
    return tf.distribute.Server(cluster_spec(job), TENSORFLOW_JOBS[job.role], job.rank, "grpc", config)
