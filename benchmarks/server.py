"""The server's throughput, latency and memory.

It serves the models that fine_tuning.py has trained. The clients run on the same cores, each on one connection, and
send the distinct paragraphs of LibreOffice's test set. The command and the server take turns, and the command is
timed from its first answer on, so that neither pays for loading. Memory is watched on the smallest model alone.
"""

import argparse
import asyncio
import json
import re
import statistics
import subprocess
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle, islice
from operator import truediv
from pathlib import Path
from typing import IO

import psutil
from fine_tuning import LIBREOFFICE, trained_model
from harness import WORK, hardware, in_turn, pairs_in, spread

from nmt import Translator
from nmt.system.processes import child_environment

CLIENTS, LATENCY_LINES = 32, 60
EVERY = {"scratch": 1, "published": 5}
MEMORY_REQUESTS, MEMORY_EVERY = 100_000, 10_000


@contextmanager
def serving(model: Path) -> Iterator[tuple[psutil.Popen, int]]:
    log = WORK / "server.log"
    with log.open("w") as output:
        command = "nmt", "api", "--port", "0", model
        server = psutil.Popen(command, env=child_environment(), stdout=output, stderr=output)
    try:
        while not (found := re.search(r"http://127.0.0.1:(\d+)", log.read_text())):
            if server.poll() is not None:
                raise SystemExit(log.read_text())
            time.sleep(0.1)
        yield server, int(found[1])
    finally:
        server.terminate()
        server.wait()


def send(port: int, lines: Iterable[str], clients: int) -> float:
    """The seconds until all are answered. An HTTP library would take a good part of the server's cores."""
    waiting = iter(lines)

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for line in waiting:
            body = json.dumps({"q": line, "source": "en", "target": "de"}).encode()
            writer.write(
                b"POST /translate HTTP/1.1\r\nHost: 127.0.0.1:%d\r\nContent-Type: application/json\r\n"
                b"Content-Length: %d\r\n\r\n%s" % (port, len(body), body)
            )
            head = await reader.readuntil(b"\r\n\r\n")
            answer = await reader.readexactly(int(re.findall(rb"content-length: (\d+)", head)[0]))
            if b"translatedText" not in answer:
                raise SystemExit(f"The server answered {head + answer!r}")
        writer.close()

    async def together() -> float:
        started = time.perf_counter()
        await asyncio.gather(*(client() for _ in range(clients)))
        return time.perf_counter() - started

    return asyncio.run(together())


def by_command(model: Path, lines: list[str]) -> float:
    with subprocess.Popen(
        ["nmt", "translate", "--model", model],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=child_environment(),
    ) as command:
        assert command.stdin and command.stdout
        command.stdin.write(b"This loads the model and its memory.\n")
        command.stdin.flush()
        command.stdout.readline()
        started = time.perf_counter()
        with ThreadPoolExecutor(1) as pool:
            pool.submit(_write_and_close, command.stdin, lines)
            for _ in lines:
                assert command.stdout.readline()
        return time.perf_counter() - started


def _write_and_close(stream: IO[bytes], lines: list[str]) -> None:
    with stream:
        stream.write("".join(f"{line}\n" for line in lines).encode())


def paragraphs() -> list[str]:
    return list(dict(pairs_in(LIBREOFFICE / "test.tmx.xz")))


def compare(name: str) -> None:
    model = trained_model(name)
    lines, translator = paragraphs()[:: EVERY[name]], Translator(model)
    with serving(model) as (_, port):
        send(port, lines[:CLIENTS], CLIENTS)
        command, served = in_turn(
            {"command": lambda: by_command(model, lines), "server": lambda: send(port, lines, CLIENTS)}
        ).values()
        print(
            f"\n{name}, {len(lines):,} lines: {CLIENTS} clients get {spread(map(truediv, command, served), '.0%')} of "
            f"the command's rate, which is {spread((len(lines) / each for each in command), '.0f')} lines a second"
        )
        translator.translate(lines[:1])
        waits = []
        for line in lines[:LATENCY_LINES]:
            started = time.perf_counter()
            translator.translate([line])
            decoding = time.perf_counter() - started
            waits.append((decoding, send(port, [line], 1) - decoding))
        print(
            "  One client waits {:.1f} ms for the decoding, and {:.1f} ms more, at the median".format(
                *(1000 * statistics.median(part) for part in zip(*waits, strict=True))
            ),
            flush=True,
        )


def watch_memory() -> None:
    # Each request is distinct, so that a cache of texts would show.
    short = cycle(line for line in paragraphs() if len(line) < 30)
    requests = (f"{line} {number}" for number, line in enumerate(short))
    with serving(trained_model("scratch")) as (server, port):
        for done in range(MEMORY_EVERY, MEMORY_REQUESTS + 1, MEMORY_EVERY):
            send(port, islice(requests, MEMORY_EVERY), CLIENTS)
            print(f"After {done:,} requests: {server.memory_info().rss / 1e6:.0f} MB resident", flush=True)


if __name__ == "__main__":
    parser, names = argparse.ArgumentParser(description=__doc__), [*EVERY, "memory"]
    parser.add_argument("runs", nargs="*", default=names, help=f"of {', '.join(names)}; by default all")
    print(hardware())
    for name in parser.parse_args().runs:
        if name == "memory":
            watch_memory()
        else:
            compare(name)
