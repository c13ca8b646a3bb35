"""Which user is at the other end of a connection that stays on this machine."""

import os
import socket
import struct

_SOCK_DIAG, _BY_FAMILY, _REQUEST = 4, 20, 1
_ANY = 0xFFFFFFFF
_ANSWER = struct.Struct("=4xH10xxB2x48x12xII")  # the kind of message, then the socket's state, user and inode
_LISTENING = 10


def is_own_user(client: tuple[str, int], server: tuple[str, int]) -> bool:
    """Asks Linux about the client's socket. False for another machine, and whenever Linux cannot tell."""
    family = socket.AF_INET6 if ":" in client[0] else socket.AF_INET
    try:
        addresses = (socket.inet_pton(family, host) for host, _ in (client, server))
        question = struct.pack("=BB2xI", family, socket.IPPROTO_TCP, _ANY)
        question += struct.pack("!HH16s16sIII", client[1], server[1], *addresses, 0, _ANY, _ANY)
        with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _SOCK_DIAG) as kernel:
            kernel.send(struct.pack("=IHH8x", 16 + len(question), _BY_FAMILY, _REQUEST) + question)
            kind, state, user, inode = _ANSWER.unpack_from(kernel.recv(4096))
    except (OSError, struct.error):
        return False
    # A socket that its process has closed has no inode, and may be reported as root's.
    return bool(kind == _BY_FAMILY and state != _LISTENING and inode and user == os.geteuid())
