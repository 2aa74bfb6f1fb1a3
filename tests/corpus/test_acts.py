import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalsite.corpus.acts import format_acts, parse_acts
from evalsite.corpus.model import Act
from evalsite.errors import InputError

AWKWARD = st.text(alphabet="ab1 \t\n\"'\\;,=#|&(){}[]é:", max_size=6)


def inform(slot, *values):
    return Act("inform", slot, values)


@pytest.mark.parametrize(
    ("text", "acts"),
    [
        ("", []),
        ("bye", [Act("bye")]),
        ("thanks() bye( )", [Act("thanks"), Act("bye")]),
        ("inform(time={2:20#4:55})", [inform("time", "2:20", "4:55")]),
        ("inform(done; seats = 2 ;)", [inform("done"), inform("seats", "2")]),
        ("inform(result={};other=)", [inform("result"), inform("other")]),
        (
            "inform(day=Friday, May 2, seats=2)",
            [inform("day", "Friday, May 2"), inform("seats", "2")],
        ),
        ("inform(film=Up (3D))", [inform("film", "Up (3D)")]),
        ("inform(a=\"x; y\", b='z')", [inform("a", "x; y"), inform("b", "z")]),
        ("inform(format==2D)", [inform("format", "2D")]),
        ("request(city, day)", [Act("request", "city"), Act("request", "day")]),
        (
            "inform(mc_list={car=X||cost=$5}#{car=XL;cost={$7#$9}};day=today)",
            [
                *(inform("car", "X"), inform("cost", "$5")),
                *(inform("car", "XL"), inform("cost", "$7", "$9"), inform("day", "today")),
            ],
        ),
        ("inform(mc_list={{car=X}#{car=XL}})", [inform("car", "X"), inform("car", "XL")]),
        ("name[Oak], guest rating[3, 5]", [inform("name", "Oak"), inform("guest rating", "3, 5")]),
    ],
)
def test_acts_are_read_as_written(text, acts):
    assert list(parse_acts(text)) == acts


def test_acts_are_written_for_people():
    acts = [
        inform("time", "2:20", "4:55"),
        inform("seats", "2"),
        Act("request", "city"),
        Act("bye"),
    ]
    assert format_acts(acts) == "inform(time={2:20#4:55}; seats=2); request(city); bye()"


@pytest.mark.parametrize(
    "text", ["inform(a=1", "inform(a={1#2)", "name[Oak", "a=1", ")", "f(g(x))"]
)
def test_broken_acts_are_refused_with_an_example(text):
    with pytest.raises(InputError, match="Write them like"):
        parse_acts(text)


def test_deep_nesting_needs_no_recursion():
    assert parse_acts("inform(a=" + "{" * 20_000 + "1" + "}" * 20_000 + ")") == (inform("a", "1"),)


@settings(max_examples=400)
@given(
    st.lists(st.builds(Act, AWKWARD, AWKWARD, st.lists(AWKWARD, max_size=3).map(tuple)), max_size=3)
)
def test_any_acts_read_back_equal(acts):
    assert list(parse_acts(format_acts(acts))) == acts
