"""The form that asks how to read a file, beside a preview of the result."""

from collections.abc import Collection, Mapping
from hashlib import sha256
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.datastructures import MultiValueDict

from evalsite.corpus.choices import FileChoices
from evalsite.corpus.extra_outputs import EXTRA
from evalsite.corpus.lists import ROWS
from evalsite.corpus.output_checks import KEEP, MISSING
from evalsite.corpus.output_counts import ABSENT
from evalsite.corpus.pooling import ALL_SHEETS, FILE_COLUMN
from evalsite.corpus.table import BETWEEN, listed_name
from evalsite.judgements.compared_texts import RESPONSES
from evalsite.judgements.preference_files import COMPARING, OUTCOMES
from evalsite.projects.previews import (
    MAKES_COLUMNS,
    SETTINGS,
    is_asked_about,
    kind_of,
    never_implied,
    preview_of,
    unanswered_preview,
)
from evalsite.projects.question_labels import ENCODINGS, FURTHER, NONE_AT_ALL, NONE_MEANS, ROLES
from evalsite.web.forms import Form

_OF_TURNS = ("text", "speaker", "system_speaker", "dialogue_id", "turn")
_OF_PLAIN_TEXT = (KEEP, MISSING, EXTRA)
MAIN_FIELDS = 6


class QuestionForm(Form):
    """Its fields depend on its own data: another header row has other columns to choose from."""

    def __init__(
        self, question: Mapping[str, Any], earlier: FileChoices, data: QueryDict | None = None
    ) -> None:
        self.question, self.earlier = question, earlier
        self.kind = kind_of(question)
        self.roles = {n: role for n, role in ROLES[self.kind].items() if n in question["fields"]}
        if "turn" in self.roles:
            self.roles = {name: self.roles[name] for name in _OF_TURNS} | self.roles
        self.further = {
            name: f"further_{name}" for name in self.roles if (self.kind, name) in FURTHER
        }
        suggested: FileChoices = {"header_row": row} if (row := question.get("header_row")) else {}
        layout = earlier | (_layout(data) if data else suggested)
        given = data or earlier.get("columns", {})
        settings = {
            name: given.get(name, question["found"].get(name, ""))
            for name in MAKES_COLUMNS[self.kind]
            if name in self.roles
        }
        first = unanswered_preview(question, layout, {ROWS: given.get(ROWS)} | settings)
        self.never_implied = never_implied(self.kind, first.header)
        self.own_header = first.header  # without the columns that an answer makes of others
        shown = sha256(repr(first.header).encode()).hexdigest()[:16]
        # The roles that were chosen for another header mean nothing for this one.
        self.is_current = data is not None and data.get("shown", shown) == shown
        if data and self.is_current:
            columns = {name: ",".join(data.getlist(name)) for name in self.roles}
            for name, boxes in self.further.items():
                if columns[name] in first.header and (ticked := data.getlist(boxes)):
                    own = _listed(columns[name], first.header) + ticked
                    columns[name] = ",".join(dict.fromkeys(own))
            # A column that gets another role is no criterion.
            if ticked := data.getlist("criteria"):
                taken = self._taken(data)
                columns["criteria"] = ",".join(one for one in ticked if one not in taken)
        else:
            found = question["found"] if is_asked_about(first, question) else first.found
            said = earlier.get("columns", {}) if earlier.get("header") == first.header else {}
            # A further question keeps the earlier answers that name no column.
            found = {name: said[name] for name in SETTINGS if name in said} | found
            denied = (name for name in self.never_implied if name != "id" and said.get(name) == "")
            found |= dict.fromkeys(denied, NONE_AT_ALL)
            columns = {name: found.get(name, "") for name in self.roles} | settings
        # Plain text has no columns to choose.
        kept = {name: columns[name] for name in _OF_PLAIN_TEXT if columns.get(name)} | settings
        self.answer: FileChoices = {
            **layout,
            "columns": self._columns(columns) if first.header else kept,
        }
        self.preview = preview = preview_of(question, self.answer)
        if columns.get("criteria") == "":  # The boxes then show those that the reader finds.
            columns["criteria"] = preview.found.get("criteria", "")
        is_one = preview.sheet in preview.sheets
        sheet, *pooled = [preview.sheet] if is_one else preview.sheet.split(",")
        values: dict[str, Any] = {
            **columns,
            "shown": shown,
            "encoding": layout.get("encoding", ""),
            "sheet": sheet,
            "header_row": preview.header_row,
            "of_sheet": sheet,
        }
        lists = {name: [value] for name, value in values.items()}
        lists["further_sheets"] = pooled
        lists["criteria"] = _listed(columns.get("criteria", ""), preview.header)
        names = {listed_name(column, at): column for at, column in enumerate(first.header)}
        for name, boxes in self.further.items():
            if len(own := _listed(columns[name], first.header)) > 1 and own[0] in names:
                lists[name], lists[boxes] = [names[own[0]]], own[1:]
        super().__init__(MultiValueDict(lists))
        self.use_required_attribute = False
        self.fields["shown"] = forms.CharField(widget=forms.HiddenInput)
        self.fields["of_sheet"] = forms.CharField(widget=forms.HiddenInput, required=False)
        self._add_layout_fields()
        self._add_role_fields()
        self._group_fields(earlier.get("columns", {}))

    def _group_fields(self, earlier: Mapping[str, str]) -> None:
        """The main roles come first, with those that are in question or in use. An answer moves
        no field, so the form keeps its shape while it is filled in."""
        asked = self.question.get("about", ())
        in_use = {name for own in (self.question["found"], earlier) for name in own if own[name]}
        rare = [*COMPARING, OUTCOMES] if "system" in self.roles else []
        main = [*[name for name in self.roles if name not in rare][:MAIN_FIELDS], *RESPONSES]
        layout = ["encoding", "sheet", "header_row", "further_sheets"]
        self.groups = {"layout": layout, "roles": [], "more": []}
        for name in self.roles:
            is_shown = name in (*main, *asked, *in_use)
            self.groups["roles" if is_shown else "more"].append(name)
            if boxes := self.further.get(name):
                # Most often a table has several columns of references, or of outputs.
                is_shown = name in (*asked, "reference", "response")
                self.groups["roles" if is_shown else "more"].append(boxes)

    def _columns(self, chosen: Mapping[str, str]) -> dict[str, str]:
        columns = dict(chosen)
        for field in self.never_implied:
            if columns.pop(field, ""):
                columns[field] = "" if chosen[field] == NONE_AT_ALL else chosen[field]
            elif (self.kind, field) == ("dataset", "id") and "id" in self.question["found"]:
                columns["id"] = ""  # The user has taken away the id that was found.
        return columns

    def _add_layout_fields(self) -> None:
        preview = self.preview
        if preview.needs_encoding:
            names = [(code, f"{title} ({code})") for code, title in ENCODINGS.items()]
            self.fields["encoding"] = forms.ChoiceField(
                choices=[("", "Choose one"), *names],
                required=False,
                help_text="The file is not Unicode. Check that its letters look right below.",
            )
        if len(preview.sheets) > 1:
            names = [(name, name) for name in preview.sheets]
            names.append((ALL_SHEETS, "All, pooled"))
            self.fields["sheet"] = forms.ChoiceField(
                choices=names if preview.sheet else [("", "Choose one"), *names], required=False
            )
        others = [name for name in preview.sheets if name != self.data["sheet"]]
        if len(others) > 1 and self.data["sheet"] in preview.sheets:
            self.fields["further_sheets"] = forms.MultipleChoiceField(
                choices=[(name, name) for name in others if "," not in name],
                widget=forms.CheckboxSelectMultiple,
                required=False,
                label="Pool it with",
                help_text="Each row's sheet is then in the column 'sheet'.",
            )
        if preview.has_header_row:
            self.fields["header_row"] = forms.IntegerField(
                min_value=0,
                required=False,
                help_text="The row that names the columns, or 0 if none does.",
            )

    def _add_role_fields(self) -> None:
        taken = self._taken(self.data)
        for name, (label, meaning) in self.roles.items():
            about: dict[str, Any] = {"required": False, "label": label, "help_text": meaning}
            is_asked = name == BETWEEN and name in self.question["found"]
            if not (header := self.preview.header) and not (name in _OF_PLAIN_TEXT or is_asked):
                continue
            if name in SETTINGS:
                self.fields[name] = forms.CharField(max_length=1000, **about)
            elif name in (KEEP, ABSENT, EXTRA):
                self.fields[name] = forms.ChoiceField(choices=[("", "No"), ("yes", "Yes")], **about)
            elif name == "criteria":
                self.fields[name] = _boxes(header, label, meaning, taken)
            else:
                # The reader may have been given a number or a path, which is no column's name.
                found = "" if name in self.further else self.question["found"].get(name, "")
                is_one_of_many = self.kind == "ratings" and "/" in self.question["file"]
                file = FILE_COLUMN if is_one_of_many and name in ("system", "annotator") else ""
                names = dict.fromkeys([*header, found, file])
                choices = [("", "None"), *((column, column) for column in names if column)]
                if name in self.never_implied:
                    choices.insert(1, (NONE_AT_ALL, NONE_MEANS[self.kind, name]))
                self.fields[name] = forms.ChoiceField(choices=choices, **about)
            if (boxes := self.further.get(name)) and set(self.own_header) - taken:
                words = FURTHER[self.kind, name]
                self.fields[boxes] = _boxes(self.own_header, *words, taken)

    def _taken(self, data: Mapping[str, Any]) -> set[str]:
        """The columns that are chosen from a list."""
        return {data.get(name, "") for name in self.roles if name not in (*SETTINGS, "criteria")}

    def has_layout_as_asked(self) -> bool:
        """Whether its sheet and header row are still those that the question was about."""
        asked = unanswered_preview(self.question, self.earlier, self.answer["columns"])
        return (asked.sheet, asked.header_row) == (self.preview.sheet, self.preview.header_row)

    def uses_more(self) -> bool:
        return any(
            self.data.get(name) or name in self.preview.about for name in self.groups["more"]
        )

    def problem(self) -> str:
        """The page's heading names the file."""
        text = self.question.get("problem", "").removeprefix(f"{self.question['file']}: ")
        is_word = text.split(" ")[0].isalpha()
        return text[:1].upper() + text[1:] if is_word else text

    def columns_shown(self) -> list[tuple[str, str]]:
        """Each column's name, with the label of its role if it has one."""
        labels = {
            column: self.roles[name][0]
            for name, chosen in self.preview.found.items()
            if name in self.roles and name not in SETTINGS
            for column in ([chosen] if chosen in self.preview.header else chosen.split(","))
        }
        labels = dict.fromkeys(self.preview.used, "Read") | labels
        return [(name, labels.get(name, "")) for name in self.preview.header]

    def item_table(self) -> dict[str, Any]:
        items = self.preview.items
        titles = [title for title in (items[0] if items else ()) if any(i[title] for i in items)]
        return {"titles": titles, "rows": [[(t, item[t]) for t in titles] for item in items]}


def _boxes(header: list[str], label: str, meaning: str, taken: Collection[str] = ()) -> forms.Field:
    return forms.MultipleChoiceField(
        choices=[
            (listed_name(column, at), column)
            for at, column in enumerate(header)
            if column not in taken
        ],
        widget=forms.CheckboxSelectMultiple,
        required=False,
        label=label,
        help_text=meaning,
    )


def _listed(chosen: str, header: list[str]) -> list[str]:
    """A field's columns, as the values of their checkboxes."""
    if chosen in header:
        return [listed_name(chosen, header.index(chosen))]
    return list(filter(None, chosen.split(",")))


def _layout(data: QueryDict) -> FileChoices:
    row, sheet = data.get("header_row", "").strip(), data.get("sheet", "")
    is_same_sheet = data.get("of_sheet", sheet) == sheet or not sheet
    if sheet not in ("", ALL_SHEETS) and is_same_sheet:
        sheet = ",".join([sheet, *data.getlist("further_sheets")])
    encoding = data.get("encoding", "")
    return {
        "encoding": encoding if encoding in ENCODINGS else "",
        "sheet": sheet,
        "header_row": int(row) if row.isdecimal() and len(row) < 6 and is_same_sheet else None,
    }
