"""Keep only the bursts that a model hears in the right family."""

from pathlib import Path

from earmark import Model
from earmark_train.each import Advance, for_each, no_progress
from earmark_train.errors import DataError, listed
from earmark_train.evaluation.vocabulary import Vocabulary
from earmark_train.tables.dataset import Dataset, Item


def heard_in_family(bursts: Dataset, model: Model, advance: Advance = no_progress) -> list[Item]:
    model.check_options()
    vocabulary = Vocabulary.of(model.naming_heads).beside(bursts.families)
    if unknown := [label for label in bursts.classes if not vocabulary.has_family(label)]:
        cure = "give their family in a column `family`, or leave them out with --only"
        raise DataError(f"{model.manifest.name} has no word for {listed(unknown)}, so it cannot filter them: {cure}")

    def best(path: Path) -> str:
        return next(score.label for score in model.classify(path).scores if vocabulary.has_word(score.label))

    heard = for_each(best, (item.path for item in bursts.items), model.options.thread_count, advance)
    kept = [item for item, label in zip(bursts.items, heard, strict=True) if vocabulary.related(label, item.labels[0])]
    if not kept:
        raise DataError(f"{model.manifest.name} hears none of the bursts in the right family")
    return kept
