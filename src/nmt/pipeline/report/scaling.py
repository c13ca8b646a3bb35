"""The tables and the plot of a scaling study."""

from itertools import cycle
from pathlib import Path

from matplotlib.figure import Figure

from nmt.pipeline.cluster.overhead import GPUS, H100_PASSES, GpuStep
from nmt.pipeline.cluster.scaling import PROJECTED_GBITS, PROJECTED_WORKERS, Measurement, Projection
from nmt.pipeline.training.strategies import STRATEGIES
from nmt.system.storage import Record
from nmt.system.tables import table

WORTHWHILE_EFFICIENCY = 0.7


class Study(Record):
    measured: list[Measurement]
    projected: list[Projection]
    on_gpus: list[GpuStep] = []

    def models(self) -> list[str]:
        return list(dict.fromkeys(each.model for each in self.measured))

    def _singles(self, model: str) -> list[Measurement]:
        return [each for each in self.measured if each.model == model and each.workers == 1]

    def one_worker(self, model: str) -> float:
        """The first that had only a worker's share of the cores."""
        return min(self._singles(model), key=lambda each: each.whole_host).tokens_per_second

    def best_single(self, model: str) -> float:
        singles = self._singles(model)
        return max(each.tokens_per_second for each in [each for each in singles if each.is_synchronous] or singles)

    def line(self, model: str, gbits: float) -> list[Projection]:
        return [each for each in self.projected if (each.model, each.gbits) == (model, gbits)]

    def text(self) -> str:
        headings = "model,by,workers,step ms,compute,wait,transfer,MB,formula,updates/s,tokens/s,speed-up,efficiency"
        rows = [headings.split(",")]
        for run in self.measured:
            rate = run.tokens_per_second
            rows.append(
                [
                    run.model,
                    "server" if not run.is_synchronous else "Horovod" if run.workers > 1 else "alone",
                    "1, all cores" if run.whole_host else str(run.workers),
                    *(f"{seconds * 1000:,.0f}" for seconds in (run.seconds, run.compute, run.wait, run.transfer)),
                    *(f"{size / 1e6:,.1f}" for size in (run.sent_bytes, run.formula_bytes)),
                    f"{run.updates_per_second:.2f}",
                    f"{rate:,.0f}",
                    f"{rate / self.best_single(run.model):.2f}",
                    "" if run.whole_host else f"{rate / run.workers / self.one_worker(run.model):.0%}",
                ]
            )
        legend = (
            "Speed-up is against the best single process, and efficiency against one worker times their number.\n"
            "MB are for one update: what a rank sends, 2(N-1)/N times the gradient in a ring, or what a worker pulls\n"
            "and pushes, the weights and the gradient."
        )
        parts = [f"Measured\n{table(rows)}", legend, self._projections(), self._saturation(), self._eight_gpus()]
        return "\n\n".join(filter(None, parts))

    def _eight_gpus(self) -> str:
        rows = [["preset", "step ms", "compute", "transfer", "overhead", "tokens/s", "efficiency"]]
        for each in self.on_gpus:
            times, rate = (each.seconds, each.compute, each.transfer, each.overhead), each.tokens / each.seconds
            efficiency = rate / GPUS / H100_PASSES[each.preset]
            rows.append([each.preset, *(f"{1000 * own:.1f}" for own in times), f"{rate:,.0f}", f"{efficiency:.0%}"])
        title = "Projected, not measured: eight H100s with NVLink, from a pass on one and this machine's overhead"
        return f"{title}\n{table(rows)}" if self.on_gpus else ""

    def _saturation(self) -> str:
        rows = [
            [
                model,
                f"{run.server_seconds * 1000:.0f}",
                *(f"{run.saturating_workers(gbits):.0f}" for gbits in PROJECTED_GBITS),
            ]
            for model, run in {each.model: each for each in self.measured if not each.is_synchronous}.items()
        ]
        headings = ["model", "server CPU ms/update", *(f"{gbits:g} Gbit/s" for gbits in PROJECTED_GBITS)]
        title = "Projected, not measured: the workers at which a parameter server's core or link would saturate"
        return f"{title}\n{table([headings, *rows])}" if rows else ""

    def _projections(self) -> str:
        if not self.projected:
            return "Nothing is projected for Horovod: that needs a run with at least two Horovod ranks."
        rows = [["model", "Gbit/s", *map(str, PROJECTED_WORKERS), "worth adding up to"]]
        for model in self.models():
            for gbits in PROJECTED_GBITS:
                shares = {
                    each.workers: each.tokens_per_second / each.workers / self.one_worker(model)
                    for each in self.line(model, gbits)
                }
                worth = [workers for workers, share in shares.items() if share >= WORTHWHILE_EFFICIENCY]
                rows.append(
                    [
                        model,
                        f"{gbits:g}",
                        *(f"{share:.0%}" for share in shares.values()),
                        str(max(worth, default="none")),
                    ]
                )
        return (
            f"Projected, not measured: efficiency by number of workers, each with a link of its own\n{table(rows)}\n\n"
            f"Workers count as worth adding while efficiency is {WORTHWHILE_EFFICIENCY:.0%} or more. The batch "
            "grows with them, and a\nlarger batch does not always learn as much from each token."
        )

    def plot(self, path: Path) -> None:
        figure = Figure(figsize=(4.6 * len(self.models()), 4), layout="constrained")
        for axes, model in zip(figure.subplots(1, len(self.models()), squeeze=False)[0], self.models(), strict=True):
            runs = [each for each in self.measured if each.model == model and not each.whole_host]
            ends = [1, PROJECTED_WORKERS[-1] if self.projected else 2]
            axes.plot(ends, [end * self.one_worker(model) for end in ends], ":", color="grey", label="perfect scaling")
            for gbits in PROJECTED_GBITS:
                if line := self.line(model, gbits):
                    rates = [each.tokens_per_second for each in line]
                    axes.plot(
                        [each.workers for each in line], rates, "--", label=f"projected, horovod, {gbits:g} Gbit/s"
                    )
            for strategy, style in zip(STRATEGIES, cycle(("ko-", "ms-", "c^-"))):
                if own := [run for run in runs if run.strategy == strategy]:
                    rates = [run.tokens_per_second for run in own]
                    axes.plot([run.workers for run in own], rates, style, label=f"measured, {strategy}")
            axes.set(title=model, xlabel="workers", ylabel="target tokens/s", yscale="log")
            axes.set_xscale("log", base=2)
            axes.xaxis.set_major_formatter("{x:g}")
            axes.legend(frameon=False)
        figure.savefig(path, format="png", dpi=120)
