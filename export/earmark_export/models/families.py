"""The family of each published label."""

from bisect import bisect_right
from collections.abc import Sequence

# Each family runs from its first class up to the next family's.
BURST_FAMILIES = {
    0: "laughter", 8: "crying_and_distress", 13: "breathing", 20: "sighs", 24: "gasps_and_inhales",
    27: "groans_and_moans", 31: "grunts", 34: "throat_and_vocal_sounds", 41: "humming", 45: "coughing_and_sneezing",
    52: "whistling", 57: "mouth_and_lip_sounds", 66: "tongue_clicks", 70: "eating_and_drinking",
    76: "screams_and_shrieks", 78: "hand_and_body_sounds", 82: "no_burst",
}  # fmt: skip
# The burst families where one fits, and otherwise the top of AudioSet's ontology.
AUDIOSET_FAMILIES = {
    0: "speech", 8: "screams_and_shrieks", 15: "speech", 16: "laughter", 22: "crying_and_distress", 26: "sighs",
    27: "singing", 37: "humming", 38: "groans_and_moans", 39: "grunts", 40: "whistling", 41: "breathing",
    44: "gasps_and_inhales", 45: "breathing", 46: "coughing_and_sneezing", 48: "throat_and_vocal_sounds",
    49: "coughing_and_sneezing", 51: "human_sounds", 54: "eating_and_drinking", 56: "human_sounds",
    59: "coughing_and_sneezing", 60: "human_sounds", 72: "animal", 137: "music", 283: "natural_sounds",
    300: "sounds_of_things", 466: "source_ambiguous_sounds", 506: "channel_environment_and_background",
}  # fmt: skip
AUDIOSET_LABELS = 527


def by_ranges(first_classes: dict[int, str], count: int) -> tuple[str, ...]:
    starts = list(first_classes)
    return tuple(first_classes[starts[bisect_right(starts, index) - 1]] for index in range(count))


def is_audioset(labels: Sequence[str]) -> bool:
    return len(labels) == AUDIOSET_LABELS and (labels[0], labels[137]) == ("Speech", "Music")
