"""An endpoint's address and key, as people type them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalsite.errors import InputError
from generators.endpoint.server import check_address, check_key
from tests.support.served import KEY


@pytest.mark.parametrize(
    "typed",
    ["http://box:8000", " HTTP://Box:8000/v1/ ", "http://box:8000/v1/chat/completions"],
)
def test_an_address_as_people_type_it(typed):
    assert check_address(typed) == "http://box:8000/v1"


@pytest.mark.parametrize(
    "typed",
    [
        "box:8000",
        "ftp://box",
        "http://",
        "http://box:x",
        f"http://a:{KEY}@box",
        f"http://b?k={KEY}",
    ],
)
def test_a_bad_address_is_refused_without_being_repeated(typed):
    with pytest.raises(InputError) as raised:
        check_address(typed)
    assert KEY not in str(raised.value)


@given(st.text())
def test_a_key_that_is_accepted_fits_a_header(text):
    try:
        key = check_key(text)
    except InputError:
        assert text.strip()
    else:
        assert key.isascii() and key.isprintable() and " " not in key
