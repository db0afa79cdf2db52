"""The words of a transcript. Models of every version hold these hashes, so how they are made must not change."""

import math
import zlib
from collections import Counter, defaultdict

from gate.core.regex import regex
from gate.core.words import ends
from gate.critic.scoring.assessment import Weights

_WORD = regex(r"[a-z_][a-z0-9_']+")
# Words are read from at most this much of each kind of text, so that a huge session takes no longer.
READ_CHARACTERS = 60_000


def count_words(text: str) -> Counter[str]:
    return Counter(_WORD.findall(ends(text, READ_CHARACTERS).lower()))


def hashed_words(in_messages: Counter[str], in_commands: Counter[str]) -> Weights:
    """By hash, so that no model holds a word of its training text. The first letter says where a word stood."""
    return {
        f"{channel}{zlib.crc32(word.encode()) >> 8:06x}": 1 + math.log(count)
        for channel, counts in (("m", in_messages), ("c", in_commands))
        for word, count in counts.items()
    }


def word_inputs(hashed: Weights, rarity: Weights) -> Weights:
    """TF-IDF over the words that a model knows, normalised for messages and for commands."""
    known = {word: count * rarity[word] for word, count in hashed.items() if word in rarity}
    squares = defaultdict[str, float](float)
    for word, value in known.items():
        squares[word[0]] += value * value
    # The constant keeps a few words from counting as much as a whole session's.
    return {f"word.{word}": value / math.sqrt(squares[word[0]] + 100) for word, value in known.items()}
