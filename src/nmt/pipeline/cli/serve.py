"""Start Prefect's server on loopback and serve the deployments, until stopped.

example:
  nmt serve
  prefect deployment run nmt/full --watch    # in another terminal, in the same folder
"""

import argparse
import os
import re
import signal
from contextlib import suppress

from nmt.pipeline.project.layout import Project
from nmt.system.errors import NmtError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--no-server", action="store_true", help="use the server that already runs at prefect.toml's api.url"
    )
    parser.add_argument("--work-pool", metavar="NAME", help="give the deployments to that server's work pool, and exit")
    parser.add_argument(
        "--prefix", default="", metavar="NAME", help="name them nmt/NAME-full and so on, beside another project's"
    )


def run(arguments: argparse.Namespace) -> None:
    from nmt.system.processes import OWNER

    if not re.fullmatch(r"[\w.-]{0,100}", arguments.prefix):
        raise NmtError("--prefix takes at most 100 letters, digits, `.`, `-` and `_`.")
    project = Project()
    settings = project.retraining()
    if os.path.expandvars(settings.webhook or "").startswith("$"):
        raise NmtError(f"params.yaml: retrain.webhook: {settings.webhook} is not set. Export it, or give an address.")
    os.environ |= {"DO_NOT_TRACK": "1", OWNER: str(os.getpid())}
    # SIGINT too: a shell starts background jobs with it ignored.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    from nmt.flows.deployments import deploy_to_pool, serve_deployments
    from nmt.tasks.check import check_schedule

    check_schedule(settings)
    if arguments.work_pool:
        deploy_to_pool(settings, arguments.work_pool, arguments.prefix)
        return
    with suppress(KeyboardInterrupt):
        serve_deployments(settings, not arguments.no_server, arguments.prefix)
