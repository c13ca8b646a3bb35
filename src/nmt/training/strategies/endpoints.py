"""TensorFlow's own servers, through which a parameter server, its workers and their coordinator talk."""

import socket

import psutil
import tensorflow as tf

from nmt.system.errors import NmtError
from nmt.telemetry.usage import Role
from nmt.training.job import Job

TENSORFLOW_JOBS = {"coordinator": "chief", "server": "ps", "worker": "worker"}


def cluster_spec(job: Job) -> tf.train.ClusterSpec:
    return tf.train.ClusterSpec({TENSORFLOW_JOBS[role]: addresses for role, addresses in job.addresses.items()})


def confine(interface: str) -> None:
    """TensorFlow listens on every interface, whatever address it is given. Tie its sockets to one."""
    for each in psutil.Process().net_connections("tcp"):
        if each.status == psutil.CONN_LISTEN:
            with socket.fromfd(each.fd, each.family, each.type) as listener:
                try:
                    listener.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, interface.encode())
                except PermissionError:
                    raise NmtError(
                        "This kernel cannot keep TensorFlow's server off the network. Use Linux 5.7 or later, or set "
                        "train.strategy to horovod."
                    ) from None


def start_server(job: Job, threads: int) -> tf.distribute.Server:
    # A turn blocks a thread while it waits for the other side, so a single thread would deadlock.
    waiting = 2 + 2 * (len(job.addresses["worker"]) if job.role is Role.SERVER else 1)
    config = tf.compat.v1.ConfigProto(intra_op_parallelism_threads=threads, inter_op_parallelism_threads=waiting)
    config.gpu_options.allow_growth = True
    server = tf.distribute.Server(cluster_spec(job), TENSORFLOW_JOBS[job.role], job.rank, "grpc", config, start=False)
    confine(job.interface)
    server.start()
    return server
