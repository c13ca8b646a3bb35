"""Serve models over HTTP, with DeepL's and LibreTranslate's protocols and a page for people.

A project's production model is followed through promotions and rollbacks. Other users and machines need NMT_API_KEY.

examples:
  nmt api
  NMT_API_KEY=... nmt api ../en-de ../de-en --host 0.0.0.0 --port 8080
"""

import argparse
import os
from pathlib import Path

from nmt.engine.cli.options import positive
from nmt.engine.memory.ledgers import Ledger
from nmt.engine.projects.finding import find_models
from nmt.engine.projects.layout import Layout
from nmt.engine.server.app import serve
from nmt.engine.server.glossaries import GlossaryStore
from nmt.engine.server.models import ServedModel
from nmt.engine.server.review_store import ReviewStore
from nmt.migrations.glossaries import migrate_glossaries
from nmt.system.storage import user_cache


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", type=Path, metavar="PATH", help="projects or model folders (default: this project)"
    )
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=5000, help="default: 5000")
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")
    parser.add_argument("--fast", action="store_true", help="use the models' students, which are faster and less good")
    parser.add_argument("--int8", action="store_true", help="quantise the weights as they are loaded, for speed")
    parser.add_argument(
        "--max-memory",
        type=positive,
        metavar="GB",
        help="for the server with its models (default: half of the machine's)",
    )


def run(arguments: argparse.Namespace) -> None:

    paths = arguments.paths or [Path()]
    places = [place for path in paths for place in find_models(path)]
    owner = next((each for each in map(Layout.at, paths) if each.params_file.exists()), None)
    ledger = Ledger(owner.client_glossaries) if owner else None
    if owner:
        migrate_glossaries(owner)
    limit = arguments.max_memory and arguments.max_memory * 1e9
    models = [ServedModel(place, arguments.device, arguments.int8) for place in places]
    reviews = ReviewStore(owner.reviews if owner and os.access(owner.root, os.W_OK) else user_cache() / "reviews")
    serve(models, GlossaryStore(ledger), reviews, arguments.host, arguments.port, arguments.fast, limit)
