"""Which classes of the references a model can be measured on."""

from collections import Counter
from collections.abc import Iterable, Mapping

from earmark_train.evaluation.results import Evaluation
from earmark_train.evaluation.vocabulary import Vocabulary

NOTHING = "(nothing)"


def add_coverage(result: Evaluation, confusion: Mapping[str, Counter[str]], vocabulary: Vocabulary) -> None:
    for label, heard in confusion.items():
        if label == NOTHING or vocabulary.has_family(label):
            result.confusion[label] = dict(heard)
            result.family_only += [] if label == NOTHING or vocabulary.has_word(label) else [label]
        else:
            result.not_measurable[label] = commonest(heard, 3)


def commonest(counts: Counter[str], how_many: int, but: Iterable[str] = ()) -> str:
    ranked = sorted(counts.keys() - set(but), key=lambda name: (-counts[name], name))
    return ", ".join(f"{name} {counts[name]}" for name in ranked[:how_many])
