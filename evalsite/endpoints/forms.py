from collections.abc import Callable
from typing import Any

from django import forms

from evalsite.endpoints.models import Endpoint
from evalsite.errors import InputError
from generators.endpoint.server import CONCURRENCY, MAX_CONCURRENCY, check_address, check_key


class EndpointForm(forms.ModelForm):
    """`key` is no field of it, so the stored key can't be drawn into a page."""

    new_key = forms.CharField(
        required=False,
        label="Key",
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="If the server wants one. It is never shown again.",
    )
    no_key = forms.BooleanField(required=False, label="Remove the stored key")
    concurrency = forms.IntegerField(
        min_value=1,
        max_value=MAX_CONCURRENCY,
        initial=CONCURRENCY,
        label="Requests at once",
        help_text="For each run.",
    )
    field_order = ["name", "address", "model", "new_key", "no_key", "concurrency", "shared"]

    class Meta:
        model = Endpoint
        fields = ["name", "address", "model", "concurrency", "shared"]
        help_texts = {
            "name": "What editors see.",
            "address": "Such as http://localhost:8000/v1, as the workers reach it.",
            "model": "Its name on that server. A variant keeps the name that it was made with.",
            "shared": "Otherwise, only projects that have an administrator among their members.",
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""
        if self.instance.has_key:
            self.fields["new_key"].help_text = "A key is stored. Leave this empty to keep it."
        else:
            del self.fields["no_key"]

    def _checked(self, name: str, check: Callable[[str], str]) -> str:
        try:
            return check(self.cleaned_data[name])
        except InputError as error:
            raise forms.ValidationError(str(error)) from None

    def clean_address(self) -> str:
        try:
            return self._checked("address", check_address)
        except forms.ValidationError:
            if any(mark in self.cleaned_data["address"] for mark in "@?#"):
                self.data = {**dict(self.data.items()), "address": ""}  # it may hold a key
            raise

    def clean_new_key(self) -> str:
        return self._checked("new_key", check_key)

    def clean(self) -> None:
        super().clean()
        values, stored = self.cleaned_data, self.instance
        if values.get("new_key") and values.get("no_key"):
            self.add_error("no_key", "Give a new key, or remove the key, but not both.")
        elif values.get("new_key") or values.get("no_key"):
            stored.key = values.get("new_key", "")
        elif stored.key and values.get("address", stored.address) != stored.address:
            self.add_error(
                "new_key", "The stored key is for the old address. Type it again, or remove it."
            )
