"""How many bytes this process has really moved, from the kernel's own count for each TCP connection.

The counts are of payload, without the headers of TCP and IP.
"""

import socket
import struct
from contextlib import suppress

import psutil

_ACKED_AND_RECEIVED = struct.Struct("=120xQQ")  # in Linux's struct tcp_info


def _connections() -> list[socket.socket]:
    found = []
    for each in psutil.Process().net_connections("tcp"):
        with suppress(OSError):  # it has just been closed
            if each.status == psutil.CONN_ESTABLISHED:
                found.append(socket.fromfd(each.fd, each.family, each.type))
    return found


def _counts(connection: socket.socket) -> tuple[int, int]:
    return _ACKED_AND_RECEIVED.unpack(
        connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _ACKED_AND_RECEIVED.size)
    )


def exchanged_bytes() -> int:
    """Sent and received on the connections that are open now."""
    total = 0
    for connection in _connections():
        with connection, suppress(OSError):
            total += sum(_counts(connection))
    return total


class Traffic:
    """Watches the connections that are open when it is made."""

    def __init__(self) -> None:
        self._connections = _connections()
        self._counted = 0
        self.sent()

    def sent(self) -> int:
        """Since the last call."""
        before, self._counted = self._counted, sum(_counts(each)[0] for each in self._connections)
        return self._counted - before
