"""Keeping a reader's choices under a name. Call `save_view` in a transaction."""

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from evalsite.errors import InputError
from evalsite.leaderboard.addresses import Address
from evalsite.leaderboard.models import NamedView
from evalsite.leaderboard.scope import Scope
from evalsite.leaderboard.subsets import Subset
from evalsite.leaderboard.suites import SuiteScope
from evalsite.projects.models import Project


class Saved(Struct, frozen=True):
    address: Address
    # The names that these had then, by id, so that a view outlasts a change of name.
    variants: dict[int, str] = {}
    groups: dict[str, str] = {}  # studies and splits, whose names begin their columns' keys


def save_view(
    scope: Scope | SuiteScope, name: str, address: Address, old: NamedView | None = None
) -> NamedView:
    """It takes the place of `old`. A choice of systems is fixed, so no later run joins it."""
    if scope.views.filter(name=name).first() not in (None, old):
        raise InputError(f"There is a view named “{name}” already. Choose another name.")
    subset, project = address.subset, scope.project
    if subset.hide:
        subset = Subset(subset.columns, tuple(filter(subset.shows, scope.all_systems)))
        if not subset.systems:
            raise InputError("Every system is hidden. Choose some first.")
    named = {*subset.systems, address.choices.baseline}
    variants = {pk: n for pk, n in project.variants.values_list("pk", "name") if n in named}
    saved = Saved(replace(address, subset=subset), variants, _groups(project))
    view = old or NamedView(project=project, **scope.place)
    view.name, view.content = name, msgspec.json.encode(saved).decode()
    view.save()
    return view


def address_of(view: NamedView) -> Address:
    """With today's names."""
    saved = msgspec.json.decode(view.content, type=Saved)
    now = view.project.variants.filter(pk__in=saved.variants).values_list("pk", "name")
    systems, groups = {saved.variants[pk]: name for pk, name in now}, _groups(view.project)
    starts = [(f"{old}: ", f"{groups[pk]}: ") for pk, old in saved.groups.items() if pk in groups]
    starts.sort(key=lambda pair: -len(pair[0]))

    def column(key: str, depth: int = 2 if view.suite_id else 1) -> str:
        """In a suite, a study's name follows its split's."""
        for old, new in starts if depth else ():
            if key.startswith(old):
                return new + column(key[len(old) :], depth - 1)
        return key

    subset, choices = saved.address.subset, saved.address.choices
    baseline = systems.get(choices.baseline, choices.baseline)
    return Address(
        saved.address.size,
        Subset(
            tuple(sorted(map(column, subset.columns))),
            tuple(sorted(systems.get(name, name) for name in subset.systems)),
        ),
        replace(choices, sort=column(choices.sort), baseline=baseline),
    )


def _groups(project: Project) -> dict[str, str]:
    studies = {f"study {pk}": name for pk, name in project.studies.values_list("pk", "name")}
    return studies | {f"split {split.pk}": str(split) for split in project.splits()}
