"""The tables of `nmt models`."""

from nmt.pipeline.versions.registry import Loss, Registry, Version
from nmt.system.tables import Rows, table


def overview(registry: Registry, losses: dict[str, Loss]) -> str:
    rows = [["version", "date (UTC)", "verdict", "pairs", "dev BLEU", "test BLEU", "start", "now"]]
    for version in registry.versions:
        rows.append(
            [
                version.name,
                version.date[:16].replace("T", " "),
                version.verdict,
                f"{sum(version.pairs.values()):,}",
                f"{version.dev_bleu:.2f}",
                " ".join(f"{scores['bleu']:.2f}" for scores in version.test.values()),
                version.started_from or "scratch",
                _state(version, registry, losses.get(version.name)),
            ]
        )
    return table(rows)


def _state(version: Version, registry: Registry, loss: Loss | None) -> str:
    if version is registry.production():
        return f"production, {loss.value}" if loss else "production"
    if loss:
        return loss.value
    return "kept" if version.kept else "expired"


def gate_rows(version: Version) -> Rows:
    metric = version.gate[0].metric if version.gate else "BLEU"
    rows = [[f"gate {metric}", "pairs", version.against or "production", version.name, "p"]]
    for each in version.gate:
        p_value = "–" if each.p_value is None else f"{each.p_value:.3f}"
        rows.append([each.name, f"{each.pairs:,}", each.shown(each.production), each.shown(each.candidate), p_value])
    return rows


def details(version: Version) -> str:
    parts = [
        "\n  ".join([f"{version.name} was {version.verdict}.", *version.reasons]),
        table(gate_rows(version)),
        table([["corpus", "pairs"], *([name, f"{pairs:,}"] for name, pairs in version.pairs.items())]),
    ]
    if figures := [f"{each.name}: {each.engine[0]}." for each in version.gate if each.engine and str(each.engine[0])]:
        parts.insert(2, "\n".join(figures))
    if version.speeds:
        rows = [
            [name, f"{each.bleu:.2f}", f"{each.sentences_per_second:,.0f}"] for name, each in version.speeds.items()
        ]
        parts.append(table([["weights", "dev BLEU", "sentences/s"], *rows]))
    return "\n\n".join(parts)
