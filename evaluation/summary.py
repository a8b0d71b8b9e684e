"""A comparison in words and cells, for the terminal and the HTML report alike."""

from .compare import Result


def caption(result: Result) -> str:
    protocol = result.protocol
    hit = "touched" if protocol.target == "view" else f"gave a {protocol.target} or stronger event"
    return (
        f"{result.lists:,} lists from a catalog of {result.items:,} items, in {result.periods} "
        f"period{'s' * (result.periods != 1)} at the end of {result.events:,} events. Each model knew only "
        f"what came before the period. A hit is an item that the user {hit} in it"
        f"{' for the first time' if result.exclude_seen else ''}. ± is a 95% confidence interval."
        + " Few users span the start of a period; more periods give more lists."
        * (result.lists < min(300, protocol.lists // 2))
    )


def header(result: Result) -> list[str]:
    at_n = [f"{name}@{result.protocol.n}" for name in ("Precision", "Recall", "F1", "NDCG")]
    return ["Model", *at_n, "AUC", "Coverage", f"NDCG over {result.baseline}"]


def rows(result: Result) -> list[list[str]]:
    """The best model first."""
    return [
        [
            one.model,
            *(f"{value:.4f}" for value in (one.precision, one.recall, one.f1, one.ndcg)),
            *(f"{value:.3f}" if value else "–" for value in (one.auc, one.coverage)),
            f"{one.ndcg_gain:+.4f}" if one.ndcg_gain else "–",
        ]
        for one in sorted(result.scores, key=lambda one: -one.ndcg.value)
    ]


def verdict(result: Result) -> str:
    best = max(result.scores, key=lambda one: one.ndcg.value)
    if best.model == result.baseline or not (gain := best.ndcg_gain):
        return f"No model beats {result.baseline}, the better baseline, on NDCG."
    clear = gain.low is not None and gain.low > 0
    margin = "clearly ahead of" if clear else "but within the noise of"
    return f"{best.model} has the best NDCG, {margin} {result.baseline}, the better baseline."
