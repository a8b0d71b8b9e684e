import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clickwise.models.online.content_codes import BITS, codes_of
from clickwise.models.online.likeness import UNRELATED, heads_of, nearest
from clickwise.schemas import Item


def bits_apart(codes, row=0):
    return np.bitwise_count(codes ^ codes[row]).sum(axis=1).astype(int)


def cosines(*items):
    return np.cos(math.pi * bits_apart(codes_of(items)) / BITS)[1:]


@pytest.mark.parametrize(
    "titles",
    [
        ("Blue enamel mug", "BLUE ENAMEL MUGS", "Garden hose reel"),
        ("Синяя эмалированная кружка", "Красная эмалированная кружка", "Садовый шланг"),
        ("青いホーローのマグカップ", "赤いホーローのマグカップ", "園芸用散水器"),
        ("แก้วเคลือบสีน้ำเงิน", "แก้วเคลือบสีแดง", "ท่อยางรดต้นไม้"),
        ("كوب أزرق مطلي بالمينا", "كوب أحمر مطلي بالمينا", "خرطوم حديقة"),
        ("नीला चाय का प्याला", "लाल चाय का प्याला", "बगीचे की नली"),
    ],
)
def test_alike_titles_are_near_in_any_script(titles):
    alike, unlike = cosines(*(Item("x", title=title) for title in titles))
    assert alike > 0.5 and unlike < 0.3


@pytest.mark.parametrize(
    "fields",
    [
        [{"categories": (path,)} for path in ("Home > Kitchen > Mugs", "Home > Kitchen > Pans", "Toys")],
        [{"tags": tags} for tags in (("wool", "red"), ("wool", "blue"), ("steel",))],
        [
            {"attributes": {"description": text}}
            for text in ("Keeps tea warm", "Keeps soup warm", "Rolls away")
        ],
        [{"attributes": {"brand": brand}} for brand in ("Falcon", "FALCON", "Heron")],
        [{"attributes": {"price": price}} for price in (10.0, 10.5, 400.0)],
        [{"attributes": {"colour": colour, "url": "a"}} for colour in ("red", "red", "blue")],
        [
            {"attributes": {"embedding": vector}, "title": "x y"}
            for vector in ((1, 2, 0), (10.0, 21.0, 1.0), (-1, -2, 0))
        ],
    ],
)
def test_each_field_counts(fields):
    alike, unlike = cosines(*(Item("x", **one) for one in fields))
    assert alike > 0.3 + unlike


def test_the_angle_is_that_between_the_bags_of_words():
    words = [f"{number:05}word" for number in range(8)]
    items = [Item("x", title=" ".join(words[shift : shift + 4])) for shift in range(5)]
    assert cosines(*items) == pytest.approx([0.75, 0.5, 0.25, 0], abs=0.17)


def test_a_long_description_does_not_drown_the_title():
    texts = (" ".join(f"{letter}{number:04}" for number in range(500)) for letter in "ab")
    assert (
        cosines(*(Item("x", title="Blue enamel camping mug", attributes={"description": t}) for t in texts))
        > 0.5
    )


ITEMS = st.builds(
    Item,
    st.just("x"),
    title=st.text(),
    categories=st.lists(st.text(), max_size=3).map(tuple),
    attributes=st.dictionaries(
        st.sampled_from(["price", "description", "embedding", "size"]),
        st.text() | st.floats(allow_nan=False, allow_infinity=False) | st.tuples(st.floats(-1e300, 1e300)),
    ),
)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(ITEMS, min_size=1, max_size=5))
def test_a_code_depends_on_its_item_alone(items):
    assert np.array_equal(codes_of(items), np.vstack([codes_of([item]) for item in items]))


def test_an_item_with_nothing_to_say_has_no_code():
    assert not codes_of([Item("x"), Item("y", title="?!", attributes={"url": "a"})]).any()


def test_the_search_finds_what_a_full_sort_does():
    rng = np.random.default_rng(0)
    bits = rng.random((5000, BITS)) < 0.5
    bits[1:200] = bits[0] ^ (rng.random((199, BITS)) < rng.uniform(0, 0.5, (199, 1)))
    codes, allowed = np.packbits(bits, axis=1).view(np.uint32), np.arange(5000, dtype=np.int32) % 3
    rows, distances = np.zeros((2, 20), np.int32)
    assert nearest(codes, heads_of(codes), allowed, 0, rows, distances) == 20
    apart = bits_apart(codes)
    assert distances.tolist() == apart[rows].tolist() == sorted(apart[allowed > 0])[:20]
    assert distances[-1] < UNRELATED and allowed[rows].all()
