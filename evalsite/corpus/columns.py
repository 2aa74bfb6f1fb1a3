"""Which column of a table holds which field."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

from evalsite.errors import InputError

# A field's usual names. Names before a `|` win over those after it; equals are ambiguous.
Fields = Mapping[str, str]

_ID = "id | exampleid sampleid instanceid itemid uid guid"
_DIALOGUE_ID = "dialogueid | dialogid dialid conversationid convid sessionid"
DATASET_FIELDS: Fields = {
    "reference": "reference references | ref refs target targets tgt gold groundtruth "
    "goldresponse referenceresponse targetresponse referencetext targettext humanreference "
    "| response reply answer output completion",
    "id": _ID,
    "dialogue_id": _DIALOGUE_ID,
    "context": "context | history dialoguehistory dialoghistory messages | input prompt source src",
    "question": "question | query user userutterance usermessage",
    "acts": "acts | act dialogueacts dialogacts dialogueact dialogact da mr meaningrepresentation",
    "domain": "domain",
    "split": "split | datasplit partition",
    "knowledge": "knowledge | kb triples",
    "entities": "entities | goldentities",
}
OUTPUT_FIELDS: Fields = {
    "response": "response responses output outputs prediction predictions hypothesis hypotheses "
    "hyp pred generated generation generatedtext generatedresponse predictedresponse "
    "modeloutput systemoutput modelresponse systemresponse candidate "
    "| completion reply answer text",
    "id": _ID,
}
RATING_FIELDS: Fields = {
    # Annotation tools number their rows in `id`, so beside `example_id` it is in doubt.
    "id": "id exampleid sampleid instanceid itemid | uid guid example item mrid",
    "system": "system | systemname systemid sys model modelname variant team",
    "annotator": "annotator | annotatorid rater raterid worker workerid judge judgeid "
    "participant participantid evaluator reviewer coder | userid username",
    "dialogue_id": _DIALOGUE_ID,
    "response_id": "responseid",
}


def key(name: str) -> str:
    """A column's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


KNOWN_KEYS = frozenset(
    name
    for fields in (DATASET_FIELDS, OUTPUT_FIELDS, RATING_FIELDS)
    for names in fields.values()
    for name in names.replace("|", " ").split()
)


class ColumnsNeeded(InputError):
    """The user has to say which column is which. Carries what a page needs in order to ask."""

    def __init__(
        self,
        message: str,
        file: str = "",
        header: Sequence[str] = (),
        preview: Sequence[Sequence[str]] = (),
        fields: Sequence[str] = (),
        required: Sequence[str] = (),
        found: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.file = file
        self.header = list(header)
        self.preview = [list(row) for row in preview]
        self.fields = list(fields)
        self.required = list(required)
        self.found = dict(found or {})


def candidates(
    header: Sequence[str], fields: Fields, chosen: Mapping[str, str]
) -> dict[str, list[int]]:
    """For each field, the positions of the columns with the best claim to it."""
    keys = [key(name) for name in header]
    found = {}
    for field, name in chosen.items():
        exact = [i for i, written in enumerate(header) if name and written == name]
        found[field] = exact or [i for i, other in enumerate(keys) if other and other == key(name)]
    taken = {i for positions in found.values() for i in positions}
    for field, names in fields.items():
        if field not in chosen:
            tiers = (set(tier.split()) for tier in names.split("|"))
            matches = ([i for i, k in enumerate(keys) if k in t and i not in taken] for t in tiers)
            found[field] = next(filter(None, matches), [])
    return found
