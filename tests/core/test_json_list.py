import json

import pytest

from saltinfra.core.json_list import NotAList, objects_in

OBJECTS = [{"a": '}], {"', "b": [{}, {"c": None}]}, {}, {"text": "é\n" * 20}]


def cut(text, length):
    return (text[at : at + length] for at in range(0, len(text), length))


@pytest.mark.parametrize("objects", [OBJECTS, []])
@pytest.mark.parametrize("indent", [None, 4])
def test_the_text_may_be_cut_anywhere(objects, indent):
    text = f" {json.dumps(objects, indent=indent)}\n"
    for length in range(1, len(text) + 1):
        assert list(objects_in(cut(text, length))) == objects


def test_no_start_of_a_list_passes_for_a_shorter_list():
    text = json.dumps(OBJECTS)
    for length in range(len(text)):
        with pytest.raises(NotAList):
            list(objects_in(cut(text[:length], 7)))


@pytest.mark.parametrize(
    "text", ["{}", "null", "[1]", "[{}, 1]", "[{},]", "[,{}]", "[{} {}]", "[{}] x", "[][]"]
)
def test_anything_else_is_refused(text):
    with pytest.raises(NotAList):
        list(objects_in(text))


def test_an_object_is_handed_over_before_the_rest_is_read():
    pieces = cut(json.dumps([{"n": n} for n in range(1000)]), 50)
    assert next(objects_in(pieces)) == {"n": 0}
    assert len(list(pieces)) > 200
