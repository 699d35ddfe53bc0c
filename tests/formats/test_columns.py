import pytest

from canopy.errors import CanopyError
from canopy.formats.columns import choose_columns
from canopy.formats.options import InputOptions

NAMES = ["ID", "a", "kind", "b", "c"]
NUMERIC = [True, True, False, True, True]


def choose(names=NAMES, model=None, **options):
    return choose_columns(names, NUMERIC, InputOptions(**options), model)


def test_by_default_numbers_are_used_and_the_rest_is_named():
    description = "3 columns (a, b, c); ids from ID; ignored: kind"
    assert choose() == ([1, 3, 4], 0, ["a", "b", "c"], description)
    assert choose(None) == ([0, 1, 3, 4], None, None, "4 columns; ignored: column 3")


@pytest.mark.parametrize(
    ("options", "used", "id_column"),
    [
        ({"columns": "c, a"}, [4, 1], 0),
        ({"columns": "2,4-5"}, [1, 3, 4], 0),
        ({"columns": "a,a"}, [1], 0),
        ({"ignore_columns": "b"}, [1, 4], 0),
        ({"ignore_columns": "ID"}, [1, 3, 4], None),
        ({"columns": "2-5", "ignore_columns": "kind"}, [1, 3, 4], 0),
        ({"id_column": "kind"}, [1, 3, 4], 2),
        ({"id_column": "5"}, [1, 3], 4),
        ({"names": ["", "a", "kind", "b", "c"]}, [1, 3, 4], 0),
        ({"names": ["Unnamed: 0", "a", "kind", "id", "c"]}, [1, 4], 3),
        ({"names": ["5", "a,b", "x", "y", "z"], "columns": "5"}, [0], None),
        ({"names": ["5", "a,b", "x", "y", "z"], "columns": "a,b"}, [1], None),
        ({"model": ["c", "a"]}, [4, 1], 0),
        ({"model": ["c", "a"], "columns": "a,c"}, [4, 1], 0),
        ({"model": ["x", "y", "x"], "names": ["y", "x", "", "x", "z"]}, [1, 0, 3], None),
        ({"model": ["w", "x", "y", "z"], "names": None}, [0, 1, 3, 4], None),
    ],
)
def test_choice(options, used, id_column):
    assert choose(**options)[:2] == (used, id_column)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": "z"}, "no column is named 'z'; there are ID, a, kind, b, c"),
        ({"columns": "z", "names": None}, "give a position from 1 to 5"),
        ({"columns": "0"}, "not within the columns 1-5"),
        ({"ignore_columns": "4-6"}, "not within the columns 1-5"),
        ({"columns": "kind"}, "kind does not hold numbers"),
        ({"columns": "ID,a"}, "ID names the rows"),
        ({"id_column": "a,b"}, "takes one column"),
        ({"ignore_columns": "a,b,c"}, "no column of numbers is left"),
        ({"columns": "x", "names": ["x"] * 5}, "5 columns are named 'x'"),
        ({"model": ["a", "z"]}, "lacks the model's column 'z'"),
        ({"model": ["a", "b"], "columns": "a,c"}, r"the model has 2 columns \(a, b\)"),
        ({"model": ["a", "b"], "names": None}, "the input gives 4"),
    ],
)
def test_refusal(options, message):
    with pytest.raises(CanopyError, match=message):
        choose(**options)
