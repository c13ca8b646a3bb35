"""A real `nmt api` on a free port of the loopback."""

import re
from contextlib import contextmanager

from projects import wait_for


@contextmanager
def api(project, *arguments, env=None):
    with project.start("nmt", "api", "--port", "0", *arguments, env=env) as process:
        found = wait_for(lambda: re.search(r"http://\S+", process.output()) or process.poll() is not None)
        assert process.poll() is None, process.output()
        process.url = found[0]
        yield process
