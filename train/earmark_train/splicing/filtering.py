"""Keep only the bursts that a model hears in the right family."""

from collections.abc import Callable

from earmark import Model
from earmark.parallel import map_ahead
from earmark_train.errors import DataError, listed
from earmark_train.evaluation.vocabulary import Vocabulary
from earmark_train.tables.dataset import Dataset, Item


def heard_in_family(bursts: Dataset, model: Model, advance: Callable[[], object] = lambda: None) -> list[Item]:
    model.check_options()
    vocabulary = Vocabulary.of(model.naming_heads).beside(bursts.families)
    if unknown := [label for label in bursts.classes if not vocabulary.has_family(label)]:
        cure = "give their family in a column `family`, or leave them out with --only"
        raise DataError(f"{model.manifest.name} has no word for {listed(unknown)}, so it cannot filter them: {cure}")

    def agrees(item: Item) -> bool:
        best = next(score for score in model.classify(item.path).scores if vocabulary.has_word(score.label))
        advance()
        return vocabulary.related(best.label, item.labels[0])

    threads = model.options.thread_count
    verdicts = map_ahead(agrees, bursts.items, threads if threads > 1 else 0)
    kept = [item for item, verdict in zip(bursts.items, verdicts, strict=True) if verdict]
    if not kept:
        raise DataError(f"{model.manifest.name} hears none of the bursts in the right family")
    return kept
