"""Serve models over HTTP, with DeepL's and LibreTranslate's protocols and a page for people.

A project's production model is followed through promotions and rollbacks. Other users and machines need NMT_API_KEY.

examples:
  nmt api
  NMT_API_KEY=... nmt api ../en-de ../de-en --host 0.0.0.0 --port 8080
"""

import argparse
from pathlib import Path

from nmt.cli.models import default_model
from nmt.project.layout import Project


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", type=Path, metavar="PATH", help="projects or model folders (default: this project)"
    )
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=5000, help="default: 5000")
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")
    parser.add_argument("--int8", action="store_true", help="quantise the weights as they are loaded, for speed")


def run(arguments: argparse.Namespace) -> None:
    from nmt.serving.app import serve
    from nmt.serving.glossaries import GlossaryStore, migrate_glossaries
    from nmt.serving.models import Place
    from nmt.translation.ledgers import Ledger

    places, owners = [], []
    for path in arguments.paths or [Path()]:
        if (project := Project(path)).params_file.exists():
            default_model(project)
            places.append(Place((project.production, project.selected), project.corrections, arguments.int8))
            owners.append(project)
        elif (project := Project(path.absolute().parent.parent)).params_file.exists():
            places.append(Place((path,), project.corrections, arguments.int8))
        else:
            places.append(Place((path,), None, arguments.int8))
    ledger = Ledger(owners[0].client_glossaries) if owners else None
    if ledger:
        migrate_glossaries(owners[0].glossary_files, ledger)
    serve(places, GlossaryStore(ledger), arguments.host, arguments.port, arguments.device)
