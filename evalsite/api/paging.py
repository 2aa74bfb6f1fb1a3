"""Lists come in pages. They are ordered oldest first, so an addition shifts no page."""

from collections.abc import Iterable
from typing import Any, Generic, TypeVar

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Field, Schema
from ninja.pagination import PaginationBase, paginate
from pydantic import BaseModel

from evalsite.api.bodies import LARGEST

T = TypeVar("T")


class Window(Schema):
    limit: int = Field(100, ge=1, le=1000)
    offset: int = Field(0, ge=0, le=LARGEST)

    @property
    def stop(self) -> int:
        return self.offset + self.limit


class Page(BaseModel, Generic[T]):
    """For rows that are no queryset."""

    items: list[T]
    count: int
    next: str | None


def page(request: HttpRequest, window: Window, items: Iterable[Any], count: int) -> dict[str, Any]:
    query = request.GET.copy()
    query["offset"] = str(window.stop)
    following = request.build_absolute_uri(f"?{query.urlencode()}")
    return {
        "items": list(items),
        "count": count,
        "next": following if window.stop < count else None,
    }


class Pages(PaginationBase):
    Input = Window  # type: ignore[assignment]

    class Output(Schema):
        items: list[Any]
        count: int = Field(description="Of the whole list.")
        next: str | None = Field(description="The address of the next page.")

    def paginate_queryset(
        self, queryset: QuerySet[Any], pagination: Window, request: HttpRequest, **_: Any
    ) -> dict[str, Any]:
        rows = queryset.order_by("pk")[pagination.offset : pagination.stop]
        return page(request, pagination, rows, queryset.count())


paged = paginate(Pages)
