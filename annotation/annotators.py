"""Who may take part in either kind of study, and whose work counts."""

import secrets
from collections.abc import Callable, Sequence
from datetime import timedelta
from hashlib import sha256
from typing import Any, TypeVar

from django.db.models import Max
from django.utils import timezone
from msgspec.structs import replace

from annotation import adaptive, assignment
from annotation.base_models import BaseAnnotator, BaseStudy
from annotation.models import Annotator, Item, Task
from annotation.schemas import stored
from evalsite.errors import InputError
from evalsite.projects.models import new_token

AnyStudy = TypeVar("AnyStudy", bound=BaseStudy)

MOST_ANNOTATORS = 20_000
MOST_JOINS_A_MINUTE = 600
LONGEST_NAME = 200


class TooManyJoins(InputError):
    pass


def add_annotators(study: BaseStudy, names: Sequence[str], *, crowd: bool = False) -> list[Any]:
    """An empty name stands for the annotator's pseudonym."""
    with study.locked():
        if study.is_imported:
            raise InputError("A study of imported ratings takes no new annotators.")
        last = study.annotators.aggregate(last=Max("number"))["last"] or 0
        if last + len(names) > MOST_ANNOTATORS:
            raise InputError(f"A study has at most {MOST_ANNOTATORS:,} annotators.")
        namesakes = study.annotators.filter(from_crowd=crowd, name__in=names)
        taken, added = set(namesakes.values_list("name", flat=True)), []
        for number, name in enumerate(names, last + 1):
            annotator = study.annotators.model(study=study, number=number, from_crowd=crowd)
            annotator.name = name = name or annotator.pseudonym
            if len(name) > LONGEST_NAME:
                raise InputError(f"A name has at most {LONGEST_NAME} characters.")
            if name in taken:
                raise InputError(f"'{name}' has a link already. Give each person one.")
            taken.add(name)
            added.append(annotator)
        return study.annotators.bulk_create(added)


def study_of_crowd_link(model: type[AnyStudy], token: str) -> AnyStudy | None:
    """A withdrawn link still leads to its study, for those who came by it."""
    if not token:
        return None
    earlier = model.objects.filter(
        annotators__withdrawn_link=token, annotators__token__isnull=False
    )
    return model.objects.filter(crowd_token=token).first() or earlier.first()


def _browser_digest(browser: str) -> str:
    return sha256(browser.encode()).hexdigest()


def _check_returning(known: BaseAnnotator, browser: str, from_platform: bool) -> None:
    is_same_browser = known.browser in ("", _browser_digest(browser))
    if not (is_same_browser or (from_platform and known.id_from_platform)):
        raise InputError(
            "Somebody has begun under this id in another browser. If that was you, go on there, "
            "or ask the researcher for your own link. If not, use another id."
        )


def join_crowd(
    study: BaseStudy,
    link: str,
    worker: str,
    browser: str,
    from_platform: bool,
    has_work: Callable[[Any], object],
) -> BaseAnnotator:
    """A worker who comes back is the same annotator, and so never gets an item twice.

    `browser` is a secret that the worker's browser keeps. Anybody can type any id, so only a
    platform's word lets another browser in under the same one. `has_work` is given a new
    annotator, and says whether there is anything for them to do.
    """
    with study.locked():
        crowd = study.annotators.filter(from_crowd=True)
        known = crowd.filter(name__iexact=worker).first()
        if link != study.crowd_token and not (known and known.withdrawn_link == link):
            raise InputError("This link has been withdrawn. Only those who have begun can go on.")
        if known:
            _check_returning(known, browser, from_platform)
            return known
        if study.closed:
            raise InputError("This study has closed.")
        recent = crowd.filter(created_at__gt=timezone.now() - timedelta(minutes=1))
        if recent.count() >= MOST_JOINS_A_MINUTE:
            raise TooManyJoins("Too many people are joining at once. Try again in a minute.")
        (joined,) = add_annotators(study, [worker], crowd=True)
        if not has_work(joined):
            raise InputError("This study has no work left. Please return it on your platform.")
        joined.browser, joined.id_from_platform = _browser_digest(browser), from_platform
        joined.save(update_fields=["browser", "id_from_platform"])
        return joined


def open_to_crowd(study: BaseStudy, quota: int, completion_code: str = "") -> None:
    with study.locked():
        code = completion_code or study.options.completion_code or secrets.token_hex(4).upper()
        options = replace(study.options, crowd_quota=quota, completion_code=code)
        study.stored_options = stored(options)
        study.crowd_token = study.crowd_token or new_token()
        study.save()


def close_to_crowd(study: BaseStudy) -> None:
    """Those who have joined can go on."""
    with study.locked():
        joined = study.annotators.filter(from_crowd=True, withdrawn_link="")
        joined.update(withdrawn_link=study.crowd_token or "")
        study.crowd_token = None
        study.save(update_fields=["crowd_token"])


def revoke(annotator: BaseAnnotator) -> None:
    """Their work still counts."""
    with annotator.study.locked():
        annotator.study.annotators.filter(pk=annotator.pk).update(token=None)
        if isinstance(annotator, Annotator):
            _give_back(annotator)


def renew_link(annotator: BaseAnnotator) -> None:
    if not annotator.study.is_imported:
        annotator.study.annotators.filter(pk=annotator.pk).update(token=new_token())


def set_excluded(annotator: BaseAnnotator, excluded: bool) -> None:
    """Others do their work again. Nothing is deleted, so it can be undone."""
    study = annotator.study
    with study.locked():
        changed = study.annotators.filter(pk=annotator.pk, excluded=not excluded)
        if not changed.update(excluded=excluded) or study.is_imported:
            return
        if isinstance(annotator, Annotator):
            _give_back(annotator)
            if annotator.tasks.filter(batch__isnull=False).exists():
                adaptive.start_over(study)


def _give_back(annotator: Annotator) -> None:
    """A study of dialogues needs no such step, since it keeps no count of its free items."""
    annotator.tasks.filter(state=Task.State.HELD).update(state=Task.State.LAPSED)
    theirs = Item.objects.filter(pk__in=annotator.tasks.values("item"))
    assignment.recount(annotator.study_id, annotator.study.design.overlap, theirs)
