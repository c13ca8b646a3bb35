"""Score two models on one test set, say whether they differ by more than chance, and write a page with examples.

Each is a version, a project, a model folder or a published model.

examples:
  nmt compare v2 v3
  nmt compare google-t5/t5-small . --output gain.html
  nmt compare ../old ../new --test legal.tmx --target-lang fr
"""

import argparse
from collections import Counter
from dataclasses import replace
from pathlib import Path

import polars as pl

from nmt.engine.cli.engines import places_in
from nmt.engine.cli.options import language
from nmt.engine.metrics.scoring import Metrics, metrics_of
from nmt.engine.metrics.settings import Score
from nmt.engine.model.card import SEEN
from nmt.engine.projects.finding import is_published
from nmt.engine.projects.names import direction_name
from nmt.engine.translation.engine import Engine
from nmt.engine.translation.routes import choose_routes
from nmt.pipeline.corpus.chunks import held_out_stems, read_held_out
from nmt.pipeline.corpus.seen import Seen
from nmt.pipeline.corpus.sources.locate import temporary_project
from nmt.pipeline.corpus.sources.reading import read_corpus
from nmt.pipeline.evaluation.differences import Difference, page_of
from nmt.pipeline.evaluation.sets import hypotheses_of, segments_of
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.data import Corpus
from nmt.system.errors import NmtError
from nmt.system.progress import say
from nmt.system.settings import checked
from nmt.system.storage import write_text

PAGE = "comparison.html"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("first", type=Path, metavar="A")
    parser.add_argument("second", type=Path, metavar="B")
    parser.add_argument(
        "--test", nargs="+", metavar="FILE", help="one file with both sides, or two (default: the project's test sets)"
    )
    parser.add_argument("--source-lang", type=language, metavar="XX", help="where there are several directions")
    parser.add_argument("--target-lang", type=language, metavar="YY")
    parser.add_argument("--output", type=Path, metavar="FILE", help=f"default: {PAGE}, in a project under reports/")
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")


def run(arguments: argparse.Namespace) -> None:

    paths, here = (arguments.first, arguments.second), Project()
    languages, folders = _models(paths, arguments.source_lang, arguments.target_lang)
    names = _name(paths[0]), _name(paths[1])
    names = names if names[0] != names[1] else (str(paths[0]), str(paths[1]))
    project = _project([*paths, Path()], languages)
    sets, (metrics, decider) = _sets(arguments.test, project, languages), _metrics(project, languages)
    first, second = (Engine.load(folder, arguments.device) for folder in folders)
    translated = {
        title: (
            segments_of(pairs, hypotheses_of(first, pairs, title)),
            segments_of(pairs, hypotheses_of(second, pairs, title)),
        )
        for title, pairs in sets.items()
    }
    for metric in metrics.values():
        metric.prepare(side for sides in translated.values() for side in sides)
    differences = []
    for title, pairs in sets.items():
        warnings = tuple(filter(None, (_flattery(*model, title, pairs) for model in zip(names, folders, strict=True))))
        for warning in warnings:
            say(warning)
        differences.append(replace(Difference.of(title, names, translated[title], metrics, decider), warnings=warnings))
        print(differences[-1])
    output = arguments.output or (here.reports if here.params_file.exists() else Path()) / PAGE
    write_text(output, page_of(differences, languages))
    print(f"The sentences that differ most: {output}")


def _name(path: Path) -> str:
    """A reader of the page does not know where `.` was."""
    return path.resolve().name if path.name in ("", "..") else str(path)


def _flattery(name: str, folder: Path, title: str, pairs: pl.DataFrame) -> str | None:
    if (folder / SEEN).exists() and (seen := Seen.load(folder).has_pair(pairs.select("source", "target")).sum()):
        return f"Warning: {name} was trained on {seen:,} of the pairs of {title}, which flatters it."
    return None


def _metrics(project: Project | None, languages: tuple[str, str]) -> tuple[Metrics, str]:
    """With the one that decides. Only the project in the current folder has its commands run."""
    here = _project([Path()], languages)
    if here:
        params = here.params()
        return here.metrics_of(params), params.retrain.metric
    return metrics_of(Score(tokenize=project.params().score.tokenize if project else "auto"), languages[1]), "bleu"


def _models(paths: tuple[Path, Path], source: str | None, target: str | None) -> tuple[tuple[str, str], list[Path]]:
    """The languages follow from the first model that has any of its own."""

    folders = {}
    for path in sorted(paths, key=is_published):
        places = places_in([path], source, [target] if target else None)
        ((pair,),) = choose_routes([(pair,) for pair in places], source, [target] if target else None, may_be_all=False)
        (source, target), folders[path] = pair, places[pair].link()
    return pair, [folders[path] for path in paths]


def _project(near: list[Path], languages: tuple[str, str]) -> Project | None:
    """The one whose test sets and tokenizer count, so that the scores are those of its report."""

    places = (place for path in reversed(near) for place in (path, path.parent))
    for project in (each for each in map(Project.at, places) if each.params_file.exists()):
        for own in (each for each in project.directions() if each.direction in ("", direction_name(*languages))):
            if held_out_stems(own.clean, "test", languages) and own.params().data.languages == languages:
                return own
    return None


def _sets(files: list[str] | None, project: Project | None, languages: tuple[str, str]) -> dict[str, "pl.DataFrame"]:

    if files:
        with temporary_project() as scratch:
            chunks = read_corpus(checked(Corpus, {"files": files}), *languages, scratch, Counter())
            return {Path(files[-1]).name: pl.concat(chunks, how="diagonal")}
    if not project:
        raise NmtError(f"No project here has a test set for {' → '.join(languages)}. Give one with --test FILE.")
    stems = held_out_stems(project.clean, "test", languages)
    return {f"the test set {stem.name}": read_held_out(stem, languages) for stem in stems}
