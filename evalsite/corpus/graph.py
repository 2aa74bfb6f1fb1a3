"""The conversational graph: what the user requires now, by Algorithm 1 of the paper."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from evalsite.corpus.model import Act, Example, Triple, Turn

HEAD = "user"

# As SGD, Microsoft's corpus, MultiWOZ and DSTC2 spell them, less case and punctuation.
DENIALS = frozenset(
    {"deny", "negate", "negateintent", "reject", "requestalts", "reqalts"}
    | {"notifyfailure", "nooffer", "nobook", "canthelp"}
)
AGREEMENTS = frozenset({"affirm", "affirmintent", "confirmanswer"})
CONFIRMATIONS = frozenset({"confirm", "confirmquestion", "explconf", "implconf"})
# Their values are politeness or search statistics, and nothing that the user wants.
SMALL_TALK = frozenset({"greeting", "closing", "thanks", "welcome", "informcount"})
NOT_REQUIREMENTS = frozenset({"", "greeting", "closing", "result", "other", "mc_list"})

Values = dict[str, tuple[str, ...]]  # by slot


def conversation_graph(example: Example) -> tuple[Triple, ...]:
    """Triples (user, slot, value), oldest first, from the acts up to and with the example's own."""
    return _graphs(example.dialogue.turns)[example.index]


def graph_by_turn(turns: Iterable[Turn]) -> Iterator[tuple[Triple, ...]]:
    """The graph after each turn, in one pass."""
    graph = _Graph()
    for turn in turns:
        graph.update(turn)
        yield graph.triples()


@lru_cache(maxsize=4)  # a dialogue's examples come together, and share one pass
def _graphs(turns: tuple[Turn, ...]) -> list[tuple[Triple, ...]]:
    return list(graph_by_turn(turns))


class _Graph:
    def __init__(self) -> None:
        self.current: Values = {}
        self.own: Values = {}  # what the user asked for, which outlives a refused offer
        # What each speaker's last turn put forward, and so what a bare denial answers.
        self.proposed: dict[str, Values] = {"user": {}, "system": {}}
        self.confirming = False

    def triples(self) -> tuple[Triple, ...]:
        return tuple((HEAD, slot, v) for slot, values in self.current.items() for v in values)

    def update(self, turn: Turn) -> None:
        denials, statements = self._sort(turn.acts)
        stated = _requirements(statements, turn.speaker)
        # Denials come first, so that "not 7:00, but 7:30" keeps 7:30.
        named = [act for act in denials if act.slot]
        for act in named:
            self._remove(act.slot, act.values)
        if denials and not named:
            self._refuse(turn.speaker, corrected=bool(stated))
        for slot, values in stated.items():
            self.current.pop(slot, None)
            self.current[slot] = values

        intents = {_kind(act) for act in turn.acts}
        if turn.speaker == "user":
            agreed = self.proposed["system"] if intents & AGREEMENTS and not denials else {}
            stated = agreed | stated
            self.own |= stated
        else:
            self.confirming = bool(intents & CONFIRMATIONS)
        self.proposed[turn.speaker] = stated

    def _sort(self, acts: Sequence[Act]) -> tuple[list[Act], list[Act]]:
        """Denials, and the rest."""
        denials, statements = [], []
        # Microsoft's corpus has no act for failure: `inform(result={}; genre=foreign)` is one.
        nothing_found = False
        for act in acts:
            kind = _kind(act)
            if (kind, act.slot) == ("inform", "result") and set(act.values) <= {"", "{}"}:
                nothing_found = True
                denials.append(Act(act.intent))
            elif kind in DENIALS or (nothing_found and kind == "inform" and self._holds(act)):
                denials.append(act)
            else:
                statements.append(act)
        return denials, statements

    def _holds(self, act: Act) -> bool:
        return bool(_folded(act.values) & _folded(self.current.get(act.slot, ())))

    def _refuse(self, speaker: str, corrected: bool) -> None:
        if speaker == "system":
            for slot, values in self.proposed["user"].items():
                self._remove(slot, values)
        # "No, make it 7:30" refuses only what it corrects, not all that was read back.
        elif not (self.confirming and corrected):
            for slot in self.proposed["system"]:
                if slot in self.own and not self.confirming:
                    self.current[slot] = self.own[slot]
                else:
                    self._remove(slot, ())

    def _remove(self, slot: str, values: Sequence[str]) -> None:
        """With no values, the whole slot."""
        denied = _folded(values)
        for held in (self.current, self.own):
            kept = tuple(v for v in held.get(slot, ()) if denied and v.casefold() not in denied)
            if kept:
                held[slot] = kept
            else:
                held.pop(slot, None)


def _requirements(acts: Iterable[Act], speaker: str) -> Values:
    stated: dict[str, dict[str, None]] = {}
    for act in acts:
        kind = _kind(act)
        # The values in a system's question are only examples: "Indian, or American?"
        asking = kind == "request" and speaker == "system"
        if act.values and not (asking or kind in SMALL_TALK or act.slot in NOT_REQUIREMENTS):
            stated.setdefault(act.slot, {}).update(dict.fromkeys(act.values))
    return {slot: tuple(values) for slot, values in stated.items()}


def _kind(act: Act) -> str:
    name = act.intent.lower().replace("_", "").replace(" ", "")
    whole, last = name.replace("-", ""), name.rpartition("-")[2]
    # MultiWOZ puts the domain first, as in `Hotel-NoOffer`.
    return last if last in DENIALS or last == "request" else whole


def _folded(values: Iterable[str]) -> set[str]:
    return {value.casefold() for value in values}
