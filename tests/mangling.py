"""Seeded damage to well-formed files, for the parsers' property tests. EARMARK_TEST_ROUNDS multiplies their length."""

import json
import os
import re
from random import Random

ROUNDS = int(os.environ.get("EARMARK_TEST_ROUNDS", "1"))
VALUES = [
    None, True, False, -1, 0, 1, 2, 7, 160, 16_384, 2**40, 10**400, 0.5, -0.5, 1e-300, 1e15, 1e300, float("nan"),
    "", " ", "x", "1", "a\nb", "\ud800", "\0", "..", "x" * 300, [], [[]], [0], [1, 2, 3], {}, {"a\nb": None},
]  # fmt: skip
PIECES = [
    *"\n\r\t ,;|\"'<>{}[]\\/:.-!=%&#\0\x0b\x85\u2028\ufeff\u0663\u00b2\u90a3", "\n\n", '""', "-->", "&#10;", "&nbsp;",
    "<i>", "</i>", "0", "1e999", "5e-05", "9" * 5000, "nan", "..", "x" * 300, "NOTE", "Total", "path", "start", "end",
]  # fmt: skip


def mangled_json(content, count):
    """Texts of `content` with up to three values replaced, dropped or doubled."""
    rng = Random(0)
    for _ in range(count * ROUNDS):
        root = json.loads(json.dumps([content]))
        for _ in range(rng.choice((1, 1, 2, 3))):
            parent, key = rng.choice(list(_places(root)))
            if (roll := rng.random()) < 0.1 and parent is not root:
                del parent[key]
            elif roll < 0.2 and isinstance(parent, list):
                parent.append(parent[key])
            else:
                parent[key] = json.loads(json.dumps(rng.choice(VALUES)))
        yield json.dumps(root[0])


def mangled_text(text, count):
    """`text` with up to four of its words or marks dropped, replaced or added to, and now and then cut short."""
    rng, tokens = Random(0), re.findall(r"\w+|\W", text)
    for _ in range(count * ROUNDS):
        own = list(tokens)
        for _ in range(rng.randint(1, 4)):
            place = rng.randrange(len(own))
            new = rng.choice(rng.choice((PIECES, PIECES, tokens)))
            own[place] = rng.choice(("", new, new + own[place]))
        yield "".join(own[: rng.randrange(len(own)) if rng.random() < 0.1 else None])


def _places(value):
    for key in value if isinstance(value, dict) else range(min(len(value), 2)) if isinstance(value, list) else ():
        yield value, key
        yield from _places(value[key])
