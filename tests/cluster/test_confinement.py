"""Who can reach the listeners of a training run."""

import os
import socket
import subprocess
import sys
from functools import partial

import pytest
import requests
from strangers import BECOME, NOBODY, needs_root

from nmt.pipeline.cluster import confinement
from nmt.pipeline.cluster.rendezvous import rendezvous
from nmt.pipeline.training.rank import own_cores

LISTEN = """
import socket, sys
with socket.create_server(("", 0)) as server:
    device = server.getsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, 16).rstrip(b"\\0").decode()
    socket.create_connection(("127.0.0.1", server.getsockname()[1])).close()
    print(server.getsockname()[1], device or "any", flush=True)
    sys.stdin.read()
"""
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}


def test_the_ranks_store_answers_only_with_its_secret():
    with rendezvous("127.0.0.1") as store:
        own = "http://{}:{}/scope/key".format(*store.endpoint("127.0.0.1", None))
        assert requests.put(own, "address").ok
        for guess in (own.replace(store.secret, "0" * 32), f"http://127.0.0.1:{store.port}/scope/key"):
            assert [requests.get(guess).status_code, requests.put(guess, "").status_code] == [401, 401]
        assert requests.get(own).text == "address"


def test_a_childs_socket_is_tied_to_the_interface_before_it_listens():
    parent = (
        "import subprocess, sys; from nmt.pipeline.cluster.confinement import tie_sockets_to; tie_sockets_to('lo'); "
        "subprocess.run([sys.executable, '-c', sys.argv[1]])"
    )
    assert subprocess.check_output([sys.executable, "-c", parent, LISTEN], input="", text=True).split()[1] == "lo"


def holder(prepare="pass"):
    code = f"import os; from nmt.pipeline.cluster import confinement; {prepare}; confinement.hold_private_network()"
    return subprocess.Popen([sys.executable, "-c", code], cwd="/", **PIPES)


def holder_id(process):
    process.stdout.readline()
    return int(process.stdout.readline().split()[1]) or pytest.skip("this machine allows no network namespace")


def test_a_listener_in_the_private_network_cannot_be_reached_from_outside():
    with holder() as holding:
        join = partial(confinement.join_network, holder_id(holding))
        with subprocess.Popen([sys.executable, "-c", LISTEN], preexec_fn=join, **PIPES) as inside:
            port = int(inside.stdout.readline().split()[0])
            with pytest.raises(ConnectionRefusedError):
                socket.create_connection(("127.0.0.1", port))


@needs_root
def test_a_user_who_is_not_root_has_a_private_network_that_no_other_can_join():
    def network_as(user, pid):
        def join():
            os.setuid(user)
            confinement._LIBC.prctl(4, 1, 0, 0, 0)  # as after a login: its own /proc is readable again
            confinement.join_network(pid)

        return subprocess.check_output(["readlink", "/proc/self/ns/net"], preexec_fn=join, group=NOBODY, text=True)

    with holder(f"{BECOME}; confinement._LIBC.prctl(4, 1, 0, 0, 0)") as holding:
        pid = holder_id(holding)
        assert network_as(NOBODY, pid) != subprocess.check_output(["readlink", "/proc/self/ns/net"], text=True)
        with pytest.raises(subprocess.SubprocessError, match="preexec_fn"):
            network_as(NOBODY - 1, pid)


def test_a_rank_takes_its_cores_from_those_near_its_gpu():
    first, second = set(range(4)), set(range(4, 8))
    near = [second, first, second, first]
    assert [own_cores(list(range(8)), 2, rank, near) for rank in range(4)] == [{4, 5}, {0, 1}, {6, 7}, {2, 3}]
    assert [own_cores(list(range(4)), 1, rank, near) for rank in range(4)] == [{0}, {1}, {2}, {3}]
