"""A comparison in words and cells, for the terminal and the HTML report alike."""

from ...models.batch.registry import MODELS
from ..baselines import BASELINES
from ..compare import SERVED, Result
from ..metrics import Scores

OURS = "blend"
LIMIT = (
    "A log shows what people did without these lists. It ranks the methods, but only a live test measures "
    "the clicks and money that they add."
)

_PARTS = {
    "mf": "its taste factors",
    "recency-frequency": "the user's own items",
    "covisitation": "what is viewed together",
}
_METHODS = {
    "ProbabilityTable": "The user's own items, rated by how recently and how often they were seen",
    "ALS": "Matrix factorisation, the usual recommender",
    "UserFilter": "What similar users chose",
    "ItemFilter": "Items that the same users chose",
    "Item2Vec": "Item vectors, learned like word vectors",
    "CB2CF": "Matrix factorisation that also reads titles",
    **dict.fromkeys(("NMF", "SVD", "Incremental", "Hybrid"), "A kind of matrix factorisation"),
}


def caption(result: Result) -> str:
    protocol = result.protocol
    return (
        f"{result.lists:,} “{protocol.purpose}” lists from a catalog of {result.items:,} items,"
        f" in {result.periods} period{'s' * (result.periods != 1)} at the end of {result.events:,} events."
        f" Each model knew only what came before the period."
        f" A hit is an item that {protocol.hit}{', if it was new to them' if result.exclude_seen else ''}."
        " ± is a 95% confidence interval."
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
            label(one.model),
            *(f"{value:.4f}" for value in (one.precision, one.recall, one.f1, one.ndcg)),
            *(f"{value:.3f}" if value else "–" for value in (one.auc, one.coverage)),
            f"{one.ndcg_gain:+.4f}" if one.ndcg_gain else "–",
        ]
        for one in ranked(result)
    ]


def ranked(result: Result) -> list[Scores]:
    return sorted(result.scores, key=lambda one: -one.ndcg.value)


def label(model: str) -> str:
    return "Clickwise" if model == OURS else model


def about(model: str) -> str:
    """What a row is."""
    if model == OURS:
        return "The lists that Clickwise serves, with your settings."
    if model in SERVED:
        return f"Clickwise with only {_PARTS[model]}, as --model {model} serves it."
    if model in BASELINES:
        return f"A baseline. {BASELINES[model].about}"
    method = _METHODS.get(MODELS[model.partition(":")[0]][0], "A recommender")
    return f"{method}. Refitted for each period."


def verdict(result: Result) -> str:
    """What to conclude, about Clickwise if it was compared and else about the best model."""
    scores = ranked(result)
    floor = next(one for one in scores if one.model == result.baseline)
    ours = next((one for one in scores if one.model == OURS), scores[0])
    if not (gain := ours.ndcg_gain):
        return f"No model beats {floor.model}, the better baseline, on NDCG."
    ratio = f" ({ours.ndcg.value / floor.ndcg.value:.2f} times its NDCG)" if floor.ndcg.value else ""
    against = f"{floor.model}, the better of two simple rules{ratio}"
    if gain.low is not None and gain.low > 0:
        words = f"{label(ours.model)} clearly beats {against}. It is worth an A/B test."
    elif gain.high is not None and gain.high < 0:
        words = f"{label(ours.model)} is clearly behind {against}. On this log the rule is the better choice."
    else:
        words = f"{label(ours.model)} is within the noise of {against}. This log cannot tell them apart."
    best = scores[0]
    return words + f" {best.model} has the highest score." * (best is not ours and best is not floor)
