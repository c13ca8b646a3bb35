"""Keeping strangers away from TensorFlow's servers, which run any graph that they are sent.

Those servers listen on every address, whatever they are told, so Linux has to confine them from outside: to a
network namespace of their own on one host, and to one interface on several.
"""

import ctypes
import fcntl
import os
import queue
import socket
import struct
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

_LIBC = ctypes.CDLL(None, use_errno=True)
_NEW_USER, _NEW_NET = 0x10000000, 0x40000000
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1

_SECCOMP, _SOCKET = 317, 41  # system calls of x86-64
_NO_NEW_PRIVILEGES, _SET_FILTER, _WITH_LISTENER = 38, 1, 8
_RECEIVE, _ANSWER, _ADD_DESCRIPTOR = 0xC0502100, 0xC0182101, 0x40182103
_LOAD, _IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_ASK_ABOUT_INTERNET_SOCKETS = (  # a BPF program: each line has an operation, two jumps and a value
    (_LOAD, 0, 0, 0),  # the system call
    (_IF_EQUAL, 0, 4, _SOCKET),
    (_LOAD, 0, 0, 16),  # its first argument
    (_IF_EQUAL, 1, 0, socket.AF_INET),
    (_IF_EQUAL, 0, 1, socket.AF_INET6),
    (_RETURN, 0, 0, 0x7FC00000),  # ask the listener
    (_RETURN, 0, 0, 0x7FFF0000),  # allow
)
_CALL = struct.Struct("=Q24x3Q24x")  # struct seccomp_notif: its id, and the first three arguments


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def hold_private_network() -> None:
    """Make a network that has only a loopback, and keep it until standard input ends.

    Prints the id of a process in it, or 0 if this machine forbids that.
    """
    try:
        holder = subprocess.Popen(["cat"], stdout=subprocess.DEVNULL, preexec_fn=_make_network)
    except subprocess.SubprocessError:
        print("\nholder 0", flush=True)
    else:
        print(f"\nholder {holder.pid}", flush=True)
        holder.wait()


def _make_network() -> None:
    user, group = os.geteuid(), os.getegid()
    if _LIBC.unshare(_NEW_NET) < 0:  # anyone but root needs a user namespace for it
        _checked(_LIBC.unshare(_NEW_USER | _NEW_NET))
        for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
            Path("/proc/self", name).write_text(text)
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))


def join_network(holder: int) -> None:
    """For a process that has just been forked. Only the holder's own user can join."""
    for kind in ("user", "net"):
        theirs = Path(f"/proc/{holder}/ns/{kind}")
        if not theirs.samefile(f"/proc/self/ns/{kind}"):
            with theirs.open() as namespace:
                _checked(_LIBC.setns(namespace.fileno(), 0))


def tie_sockets_to(interface: str) -> None:
    """Every internet socket of this thread's future children is tied to `interface` before they get it."""
    listeners: queue.Queue[int] = queue.Queue()
    # Started first, since a later thread would inherit the filter and ask itself.
    threading.Thread(target=lambda: _make_sockets(listeners.get(), interface), daemon=True).start()
    lines = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *line) for line in _ASK_ABOUT_INTERNET_SOCKETS))
    program = struct.pack("HP", len(_ASK_ABOUT_INTERNET_SOCKETS), ctypes.addressof(lines))
    _checked(_LIBC.prctl(_NO_NEW_PRIVILEGES, 1, 0, 0, 0))
    listeners.put(_checked(_LIBC.syscall(_SECCOMP, _SET_FILTER, _WITH_LISTENER, program)))


def _make_sockets(listener: int, interface: str) -> None:
    while True:
        with suppress(FileNotFoundError, InterruptedError):  # the caller has gone
            call, family, kind, protocol = _CALL.unpack(fcntl.ioctl(listener, _RECEIVE, bytes(_CALL.size)))
            descriptor = failure = 0
            try:
                with socket.socket(family, kind, protocol) as tied:
                    tied.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, interface.encode())
                    gift = bytearray(struct.pack("Q4I", call, 0, tied.fileno(), 0, kind & os.O_CLOEXEC))
                    descriptor = fcntl.ioctl(listener, _ADD_DESCRIPTOR, gift)
            except OSError as error:
                failure = error.errno or 1
            fcntl.ioctl(listener, _ANSWER, struct.pack("QqiI", call, descriptor, -failure, 0))
