"""An example as its history and its knowledge. No act or entity label is ever read."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import regex

from evalsite.corpus.entities import normalise, tokens
from evalsite.corpus.model import Example, Triple
from generators.neural.grounded.graph import Graph, Utterance
from generators.neural.inputs import OPENER, SEPARATOR, Role, Token, Tokens, show, utterance_tokens
from generators.neural.manifest import Manifest
from generators.neural.reader import NOTHING, ModelInput, Reader
from generators.neural.vocabulary import END, UNKNOWN, UNKNOWN_WORD
from generators.neural.words import WholeValue, name_words, split, whole_value

MAX_TRIPLES = 1024  # of a larger graph, those that best match the dialogue
MAX_NAME_WORDS = 8  # that are embedded; a name is copied whole however long it is

_ACCENT = regex.compile(r"[\u0300-\u036f]")
_NAMING = {Role.USER: Role.NAMED_BY_USER, Role.SYSTEM: Role.NAMED_BY_SYSTEM}


class EncodedGraph(NamedTuple):
    """A graph in one model's ids. Its names are its nodes and then its relations."""

    triples: tuple[Triple, ...]
    slots: np.ndarray  # [slots, 3] names
    traits: np.ndarray  # [slots, TRAITS]
    words: np.ndarray  # the source ids of all names, end to end
    lengths: np.ndarray  # [names] in words
    units: np.ndarray  # [names] the target id that says each; of a relation, its first word


@dataclass(frozen=True, slots=True)
class GroundedSource(ModelInput):
    """`units` covers the tokens of the history and then the slots of the graph."""

    triples: tuple[Triple, ...]
    history: tuple[Utterance, ...]
    facts: EncodedGraph = field(compare=False)
    named: np.ndarray = field(compare=False)  # [names, MENTIONS]


class _Indexed(NamedTuple):
    graph: Graph
    facts: EncodedGraph
    extra: dict[str, int]


def plain(value: str) -> str:
    """As people type a name in a hurry."""
    bare = _ACCENT.sub("", unicodedata.normalize("NFD", value.lower()))
    return unicodedata.normalize("NFC", bare)


def relation_words(relation: str) -> tuple[str, ...]:
    return tokens(" ".join(name_words(relation)))


class GroundedReader(Reader):
    def __init__(self, manifest: Manifest) -> None:
        super().__init__(manifest)
        # Mem2Seq's memory is words to point at in either form; KG-Copy's paper copies objects only.
        self.copies_words = manifest.matching or self.architecture.encoder == "memory"
        self._indexed = lru_cache(maxsize=256)(self._index)
        self._large = lru_cache(maxsize=2)(partial(Graph, subjects=False))
        self._spelling = lru_cache(maxsize=2**14)(self._spell)

    def read(self, example: Example) -> GroundedSource:
        history, cut = self._recent(example)
        triples = knowledge = example.triples
        if len(knowledge) > MAX_TRIPLES:
            triples = self._large(knowledge).most_relevant(history, MAX_TRIPLES)
        graph, facts, extra = self._indexed(triples)
        text = tuple(chain.from_iterable(self._marked(graph, *turn) for turn in history))
        segment = self._segment((OPENER, *text[-(self.manifest.positions - 1) :]))
        extra = dict(extra)
        words = [
            self._unit(word, extra) if self.copies_words and role != Role.MARK else NOTHING
            for role, word in segment.tokens
        ]
        units = np.concatenate([np.array(words, np.int32), facts.units[facts.slots[:, 2]]])
        return GroundedSource(
            tokens=(segment.tokens,),
            segments=(segment,),
            units=units,
            mentions=np.full(len(words), NOTHING, np.int16),
            extra=extra,
            truncated=cut or len(knowledge) > MAX_TRIPLES,
            triples=triples,
            history=history,
            facts=facts,
            named=graph.mentions(history),
        )

    def target(self, source: ModelInput, text: str, *, any_case: bool = False) -> np.ndarray:
        """Links the text to the graph: a node that it names becomes the id that copies it."""
        assert isinstance(source, GroundedSource)
        graph, facts, _ = self._indexed(source.triples)
        named = [(graph.nodes.spellings[i], facts.units[i]) for i in graph.nodes.spelled_in(text)]
        ways = (self._spelling, str, plain, normalise) if any_case else (self._spelling,)
        linked: dict[WholeValue, int] = {}
        for spell in ways:
            for node, unit in named:
                if unit != NOTHING:
                    linked.setdefault(whole_value(spell(node)), unit)
        ids = [
            linked[word]
            if isinstance(word, WholeValue)
            else self.target_ids.get(word) or source.extra.get(word, UNKNOWN)
            for word in split(text, list(linked), any_case=any_case)
        ]
        return np.array([*ids, END])

    def shown(self, source: ModelInput) -> str:
        assert isinstance(source, GroundedSource)
        return "\n".join([show(source.tokens[0]), *map(" | ".join, source.facts.triples)])

    def origin(self, source: ModelInput, position: int) -> tuple[str, tuple[str, ...]]:
        assert isinstance(source, GroundedSource)
        slot, triples = position - len(source.tokens[0]), source.facts.triples
        if slot < 0:
            return super().origin(source, position)
        if slot < len(triples):
            return "triple", triples[slot]
        nodes = self._indexed(source.triples).graph.nodes
        return "subject", (nodes.spellings[source.facts.slots[slot, 0]],)

    def _recent(self, example: Example) -> tuple[tuple[Utterance, ...], bool]:
        """The turns that fit, the oldest perhaps only in part, and whether any did not."""
        kept, room = [], self.manifest.positions - 1
        for turn in reversed(example.history):
            if room <= 0:
                break
            kept.append((turn.speaker, turn.text))
            room -= len(utterance_tokens(turn.speaker, turn.text)) + 1
        return tuple(reversed(kept)), room < 0 or len(kept) < example.index

    def _marked(self, graph: Graph, speaker: str, text: str) -> Tokens:
        """A word's role tells that it is part of a name, even where the word is unknown."""
        words = utterance_tokens(speaker, text)
        if self.manifest.matching:
            whole = graph.nodes.named_in(text)[:, 0].nonzero()[0]
            names = {word for i in whole for word in graph.nodes.words[i]}
            words = tuple(
                word
                if names.isdisjoint(tokens(word.text))
                else Token(_NAMING[word.role], word.text)
                for word in words
            )
        return (*words, SEPARATOR)

    def _index(self, triples: Sequence[Triple]) -> _Indexed:
        graph = Graph(triples, subjects=self.manifest.matching)
        relations = [relation_words(relation) for relation in graph.relations.spellings]
        names = [words[:MAX_NAME_WORDS] for words in (*graph.nodes.words, *relations)]
        extra: dict[str, int] = {}
        copyable = set(graph.slots[:, 2].tolist())
        units = [
            self._unit(self._spelling(node), extra) if i in copyable else NOTHING
            for i, node in enumerate(graph.nodes.spellings)
        ]
        units += [
            self.target_ids.get(words[0], NOTHING) if words else NOTHING for words in relations
        ]
        known = self.source_ids.words
        facts = EncodedGraph(
            graph.triples,
            graph.slots + np.array([0, len(graph.nodes), 0], np.int32),
            graph.traits,
            np.array([known.get(word, UNKNOWN_WORD) for name in names for word in name], np.int32),
            np.array([len(name) for name in names], np.int32),
            np.array(units, np.int32),
        )
        return _Indexed(graph, facts, extra)

    def _spell(self, node: str) -> str:
        """What copying a node writes. A single word is the same token as when it is generated."""
        value = whole_value(plain(node) if self.manifest.plain_values else node)
        return "".join(value) if self.copies_words and len(split(value)) == 1 else value

    def _unit(self, word: str, extra: dict[str, int]) -> int:
        return self.target_ids.get(word) or extra.setdefault(word, self.size + len(extra))
