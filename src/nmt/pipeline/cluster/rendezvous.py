"""The key-value store through which Horovod's ranks find each other.

Horovod's own listens on every interface. This one stays on loopback, unless ranks that srun started on other nodes
need it. It then listens on the one address that they see. It answers only those who know the run's secret.
"""

import hmac
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass(frozen=True)
class Store:
    port: int
    secret: str

    def endpoint(self, address: str, tunnel_port: int | None) -> tuple[str, int]:
        """Horovod has no login, but asks for http://ADDRESS:PORT/key. So the secret rides in the address, as a path."""
        return f"{address}:{tunnel_port or self.port}/{self.secret}/", 0


@contextmanager
def rendezvous(address: str) -> Iterator[Store]:
    """Serve an empty store."""
    values: dict[str, bytes] = {}
    secret = secrets.token_hex(16)

    class Handler(BaseHTTPRequestHandler):
        timeout = 60

        def parse_request(self) -> bool:
            if not super().parse_request():
                return False
            if not (is_known := hmac.compare_digest(self.path[1 : len(secret) + 1].encode(), secret.encode())):
                self._answer(401)
            return is_known

        def do_GET(self) -> None:
            self._answer(200 if self.path in values else 404, values.get(self.path, b""))

        def do_PUT(self) -> None:
            values[self.path] = self.rfile.read(int(self.headers["Content-Length"]))
            self._answer(200)

        def do_DELETE(self) -> None:
            self._answer(200)

        def _answer(self, status: int, body: bytes = b"") -> None:
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 1024

    with Server((address, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield Store(server.server_port, secret)
        finally:
            server.shutdown()
