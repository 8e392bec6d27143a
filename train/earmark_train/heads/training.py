"""From a plan and an encoder to a bundle, with its held-out figures."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from earmark import Model, OptionError
from earmark.bundle import BUILT_IN
from earmark.manifest import Head
from earmark_export.staging import staged
from earmark_export.writing import check_replaceable
from earmark_train.each import Advance, no_progress
from earmark_train.errors import listed
from earmark_train.evaluation.evaluate import Question, judge
from earmark_train.evaluation.results import Evaluation, Task
from earmark_train.evaluation.stored import Prediction
from earmark_train.evaluation.vocabulary import Vocabulary
from earmark_train.heads import clip_recipes, serving
from earmark_train.heads.embeddings import hear_all
from earmark_train.heads.fitting import seeded
from earmark_train.heads.laughter import laughter
from earmark_train.heads.lesson import Lesson
from earmark_train.heads.locator import locator
from earmark_train.heads.plan import Plan
from earmark_train.heads.splits import Round
from earmark_train.heads.surgery import TOKENS
from earmark_train.heads.trained import Trained

log = logging.getLogger("earmark.train")


@dataclass(frozen=True)
class Recipe:
    learn: Callable[[Lesson, Round], Trained]
    # The encoder's outputs that it learns from.
    inputs: tuple[str, ...]
    # How it is measured where the labels have no times.
    task: Task


RECIPES = {
    "single-label": Recipe(clip_recipes.single_label, ("embedding",), "classes"),
    "multi-label": Recipe(clip_recipes.multi_label, ("embedding",), "tags"),
    "score": Recipe(clip_recipes.score, ("embedding",), "score"),
    "laughter": Recipe(laughter, ("embedding", "side"), "classes"),
    "locator": Recipe(locator, (TOKENS,), "events"),
}


def train(plan: Plan, encoder: Model, output: Path, advance: Advance = no_progress) -> Evaluation:
    """`output` is written only if all goes well. `advance` is called as each recording has been heard."""
    check_replaceable(output)
    if encoder.bundle.folder.resolve().is_relative_to(output.resolve()) or output.resolve().is_relative_to(BUILT_IN):
        raise OptionError(f"{output} holds the encoder or the built-in model; name another folder")
    encoder, recipe, items = encoder.namer or encoder, RECIPES[plan.recipe], plan.dataset.items
    with staged(output) as folder:
        bundle, frame = serving.prepare(encoder, plan, folder)
        heard, cached = hear_all([item.path for item in items], Model(bundle, encoder.options), recipe.inputs, advance)
        log.info("heard %s recordings, %s of them in the cache; training", f"{len(heard):,}", f"{cached:,}")
        lesson = Lesson(plan, bundle.manifest, heard, frame)

        def learn(split: Round) -> Trained:
            with seeded(plan.settings.seed):
                return recipe.learn(lesson, split)

        predictions: dict[int, tuple[Prediction, Head]] = {}
        for split in plan.rounds:
            trained = learn(split)
            predict = trained.label if plan.dataset.timed else trained.classify
            predictions |= {index: (predict(heard[index], bundle.manifest), trained.head) for index in split.test}
        evaluation = _measure(plan, predictions, "events" if plan.dataset.timed else recipe.task)
        if len(plan.rounds) > 1:
            trained = learn(plan.shipped)
        manifest = replace(bundle.manifest, name=output.resolve().name, quality=evaluation.quality())
        serving.finish(folder, replace(manifest, verification=describe(plan, encoder.manifest.name)), trained)
        # The folder may have gained files of the user's meanwhile.
        check_replaceable(output)
    return evaluation


def describe(plan: Plan, encoder: str) -> str:
    shipped, count = plan.shipped, len(plan.rounds)
    tuned = f", tuned on {len(shipped.validation):,}" if shipped.validation else ""
    measured = (
        f"measured by {count}-fold cross-validation" if count > 1 else f"measured on {len(shipped.test):,} others"
    )
    learnt = f"trained on {len(shipped.train):,} recordings{tuned}"
    return f"a {plan.recipe} head on {encoder} with seed {plan.settings.seed}, {learnt}, and {measured}"


def _measure(plan: Plan, predictions: dict[int, tuple[Prediction, Head]], task: Task) -> Evaluation:
    indices, classes = sorted(predictions), plan.dataset.classes
    held_out = replace(plan.dataset, items=[plan.dataset.items[index] for index in indices], also_marked=tuple(classes))
    question = Question(task, target=plan.target if task == "score" else None)
    found, heads = zip(*(predictions[index] for index in indices), strict=True)
    evaluation = judge(held_out, list(found), Vocabulary.of(heads[:1]), question, heads[:1], heads)
    if task != "score" and (absent := sorted(set(classes) - set(held_out.classes))):
        evaluation.notes.append(f"nothing was held out of {listed(absent)}")
    if evaluation.counts["groups"] == len(indices) and not any(item.group for item in plan.dataset.items):
        evaluation.notes.append(
            "no groups were given, so one speaker may be on both sides; a column `group` cures that"
        )
    return evaluation
