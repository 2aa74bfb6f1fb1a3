"""JSON bodies are the pages' forms: their schemas are derived here, and the forms do the work."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal
from uuid import UUID

from django import forms
from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema, create_model

from evalsite.api.problems import Invalid
from evalsite.projects.access import MemberRequest
from evalsite.projects.forms import InProjectForm, SplitField
from evalsite.projects.upload_field import MOST_FILES, UploadsField
from evalsite.runs.forms.settings import SettingsForm

SETTINGS = SettingsForm.base_fields  # listed last, after what a caller must give
LARGEST = 2**53  # that every reader of JSON keeps exactly
_PLAIN = WithJsonSchema({"type": "integer"})  # the bounds below would only clutter the reference
Id = Annotated[int, Field(ge=1, le=LARGEST, strict=True), _PLAIN]
Whole = Annotated[int, Field(ge=-LARGEST, le=LARGEST, strict=True), _PLAIN]
Real = Annotated[float, Field(strict=True)]
Flag = Annotated[bool, Field(strict=True)]


class Body(BaseModel):
    # A misspelt setting must not be ignored: the run would not be the one that was asked for.
    model_config = ConfigDict(extra="forbid")


def _kind(field: forms.Field) -> Any:
    match field:
        case UploadsField():
            return Annotated[list[UUID], Field(max_length=MOST_FILES)]
        case forms.ModelMultipleChoiceField():
            return Annotated[list[Id], Field(max_length=1000)]
        case forms.ModelChoiceField():
            return Id
        case forms.ChoiceField():
            # Other choices are worked out on each use, from the packages that are installed.
            fixed = isinstance(field.choices, list)
            one = Literal[tuple(key for key, _ in field.choices)] if fixed else str  # type: ignore[misc, union-attr]
            return list[one] if isinstance(field, forms.MultipleChoiceField) else one  # type: ignore[valid-type]
        case forms.BooleanField():
            return Flag
        case forms.FloatField():
            return Real
        case forms.IntegerField():
            return Whole
    return str


def _described(field: forms.Field, default: Any) -> Any:
    label = f"{field.label}." if field.label else ""
    if isinstance(field, UploadsField):
        label = "The ids of finished uploads."
    elif isinstance(field, forms.ModelChoiceField):
        label = f"{label} By id."
    # Only stated here: the form enforces them, in its own words.
    limits = {"min_value": "minimum", "max_value": "maximum", "max_length": "maxLength"}
    stated: dict[str, Any] = {
        word: limit
        for name, word in limits.items()
        if (limit := getattr(field, name, None)) is not None
    }
    description = f"{label} {field.help_text}".strip() or None
    return Field(default, description=description, json_schema_extra=stated)


def body_of(
    name: str,
    form: type[forms.BaseForm],
    defaults: Mapping[str, Any] | None = None,
    *,
    patch: bool = False,
    without: tuple[str, ...] = (),
    **own: Any,
) -> Any:
    """`defaults` are those that the form sets only once built. `own` adds or replaces fields."""
    fields: dict[str, Any] = {}
    for key, field in form.base_fields.items():  # type: ignore[attr-defined]
        default = None if patch else (defaults or {}).get(key, field.initial)
        if default is None and field.required and not patch:
            default = ...
        optional = not field.required and not isinstance(field, forms.BooleanField)
        kind = _kind(field) | None if optional else _kind(field)
        if key not in without:
            fields[key] = (kind, _described(field, default))
    ordered = dict(sorted((fields | own).items(), key=lambda item: item[0] in SETTINGS))
    return create_model(name, __base__=Body, **ordered)


def given(body: BaseModel, *without: str) -> dict[str, Any]:
    return body.model_dump(mode="json", exclude_unset=True, exclude=set(without))


def filled(build: Callable[[Any], Any], values: Mapping[str, Any]) -> Any:
    """As if a person had changed these values on the page, and left the others."""
    blank = build(None)
    # Not the split: the page offers the newest dataset's, and a script must not drift with that.
    left = {one.name: one.value() for one in blank if not isinstance(one.field, SplitField)}
    return build(left | dict(values))


def checked(form: Any) -> Any:
    if not form.is_valid():
        raise Invalid(form)
    return form


def submit(
    request: MemberRequest, kind: type[InProjectForm], values: Mapping[str, Any], **arguments: Any
) -> list[Any]:
    """Gives what the form made."""
    form = filled(lambda data: kind(request.project, request.user, data, **arguments), values)
    if unknown := sorted(values.keys() - form.fields.keys()):
        form.full_clean()
        form.add_error(None, f"These don't apply here: {', '.join(unknown)}.")
    if not form.submit():
        raise Invalid(form)
    return form.made
