"""Run the directions that are out of date side by side.

DVC takes one stage at a time. So this stage, which follows `check`, starts a DVC process for each direction. The DVC
that started it then finds their outputs in its cache.
"""

from nmt.pipeline.cluster.shares import Share
from nmt.pipeline.project.layout import Project
from nmt.pipeline.report.overview import write_overview
from nmt.pipeline.versions.graph import Graph
from nmt.system.processes import dvc_arguments
from nmt.system.progress import say
from nmt.tasks.repro import raise_failures, repro, side_by_side

# With these, DVC would not take from its cache what is done here, or would want other work done.
ONE_AT_A_TIME = {"-f", "--force", "-i", "--interactive", "--no-commit", "--no-run-cache", "--pull", "--allow-missing"}


def run(project: Project, new: list[str]) -> None:
    """`new` are the directions that have joined a single pair. DVC knows only that pair's stages, and runs those."""
    if not new and (options := ONE_AT_A_TIME.intersection(dvc_arguments())):
        say(f"With {options.pop()}, DVC runs the directions one at a time.")
        write_overview(project)
        return
    directions, graph = project.all_params(), Graph.read(project.root, with_status=True)
    parts, done = graph.parts(), graph.order("check")
    needed = {each: graph.order(each.stage("report")) for each in directions}
    chosen = [each for each in directions if each.direction in new or not new]
    stale = {each: directions[each] for each in chosen if graph.is_stale([each.stage("report")], done)}

    def work(own: Project, share: Share) -> str:
        names = [name for name in parts.own[own.direction] if name in needed[own]]
        return repro(names, lambda line: say(f"{own.direction}: {line}"), share)

    if first := [name for name in parts.first if name not in done and any(name in needed[each] for each in stale)]:
        repro(first, say, Share())
    results = side_by_side(stale, work)
    say(write_overview(project, dict.fromkeys(chosen) | results))
    raise_failures(results)
