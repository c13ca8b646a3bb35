"""The tables and the plot of a scaling study."""

from pathlib import Path

from matplotlib.figure import Figure

from nmt.report.table import table
from nmt.storage import Record
from nmt.training.scaling import PROJECTED_GBITS, PROJECTED_WORKERS, Measurement, Projection

WORTHWHILE_EFFICIENCY = 0.7


class Study(Record):
    measured: list[Measurement]
    projected: list[Projection]

    def models(self) -> list[str]:
        return list(dict.fromkeys(each.model for each in self.measured))

    def one_worker(self, model: str) -> float:
        return next(each.tokens_per_second for each in self.measured if each.model == model and each.workers == 1)

    def best_single(self, model: str) -> float:
        return max(each.tokens_per_second for each in self.measured if each.model == model and each.workers == 1)

    def line(self, model: str, gbits: float) -> list[Projection]:
        return [each for each in self.projected if (each.model, each.gbits) == (model, gbits)]

    def text(self) -> str:
        headings = "model,workers,step ms,compute,wait,transfer,MB sent,formula,tokens/s,speed-up,efficiency"
        rows = [headings.split(",")]
        for run in self.measured:
            rate = run.tokens_per_second
            rows.append(
                [
                    run.model,
                    "1, all cores" if run.whole_host else str(run.workers),
                    *(f"{seconds * 1000:,.0f}" for seconds in (run.seconds, run.compute, run.wait, run.transfer)),
                    *(f"{size / 1e6:,.1f}" for size in (run.sent_bytes, run.formula_bytes)),
                    f"{rate:,.0f}",
                    f"{rate / self.best_single(run.model):.2f}",
                    "" if run.whole_host else f"{rate / run.workers / self.one_worker(run.model):.0%}",
                ]
            )
        legend = (
            "Speed-up is against the best single process, and efficiency against one worker times their number.\n"
            "Bytes are one rank's in one step; the formula is a ring's 2(N-1)/N times the gradient's size."
        )
        return "\n\n".join([f"Measured\n{table(rows)}", legend, self._projections()])

    def _projections(self) -> str:
        if not self.projected:
            return "Nothing is projected: that needs a run with at least two workers."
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
            f"grows with "
            "them, and a\nlarger batch does not always learn as much from each token."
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
                    axes.plot([each.workers for each in line], rates, "--", label=f"projected, {gbits:g} Gbit/s")
            axes.plot([run.workers for run in runs], [run.tokens_per_second for run in runs], "ko-", label="measured")
            axes.set(title=model, xlabel="workers", ylabel="target tokens/s", yscale="log")
            axes.set_xscale("log", base=2)
            axes.xaxis.set_major_formatter("{x:g}")
            axes.legend(frameon=False)
        figure.savefig(path, format="png", dpi=120)
