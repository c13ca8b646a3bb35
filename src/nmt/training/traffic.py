"""How many bytes this process has really sent, from the kernel's own count for each TCP connection."""

import socket
import struct
import sys

import psutil

_BYTES_ACKED = struct.Struct("=120xQ")  # in Linux's struct tcp_info


class Traffic:
    """Watches the connections that are open when it is made. Elsewhere than on Linux it counts nothing."""

    def __init__(self) -> None:
        found = psutil.Process().net_connections("tcp") if sys.platform == "linux" else []
        self._sockets = [
            socket.fromfd(each.fd, each.family, each.type) for each in found if each.status == psutil.CONN_ESTABLISHED
        ]
        self._counted = 0
        self.sent()

    def sent(self) -> int:
        """Payload since the last call, without the headers of TCP and IP."""
        before = self._counted
        answers = (each.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _BYTES_ACKED.size) for each in self._sockets)
        self._counted = sum(_BYTES_ACKED.unpack(answer)[0] for answer in answers)
        return self._counted - before
