from contextlib import suppress

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinegrove import InputError
from kinegrove.edge.tracking.geometry import contains, distance, edges, filled
from kinegrove.edge.tracking.layout import Layout

TRIANGLE = (0, 0), (40, 0), (20, 30.5)
POLYGONS = st.lists(st.tuples(st.integers(0, 24), st.integers(0, 16)), min_size=3, max_size=7, unique=True).map(tuple)


@pytest.mark.parametrize(
    "points",
    [
        "0,0,40,0,20,30.5",
        " 0, 0,\xa040, 0, 20, 30.5, ",
        "0,0 40,0 20,30.5",
        "0,0;40,0;20,30.5",
        "[(0, 0), (40, 0), (20, 30.5)]",
        [0, 0, 40, 0, 20, 30.5],
        np.float32(TRIANGLE),
        [*TRIANGLE, TRIANGLE[2], TRIANGLE[0]],
    ],
)
def test_points_are_read_as_people_give_them(points):
    assert Layout(zones={" a\xa0 b": points}).zones == {"a b": TRIANGLE}
    assert Layout(ignore=[points]).ignore == Layout(ignore=points).ignore == (TRIANGLE,)


@pytest.mark.parametrize(
    ("points", "fault"),
    [
        ("0,0,40,0,20", "odd count"),
        ("0,0,40,0", "at least 3"),
        ("", "at least 3"),
        ("0,0,10,10,30,30", "no area"),
        ("5,5,5,5,5,5", "no area"),
        ("0,0,40,40,40,0,0,40", "crosses itself"),
        ("0,0,40,0,nan,9", "'nan', which is not a number"),
        ("0,0,40,,0,20,30", "a gap between commas"),
        ([0, 0, 40, 0, float("nan"), 9], "not finite"),
        ([0, 0, 40, 0, 10**400, 9], "not finite"),
        ([0, 0, 40, 0, True, 9], "not a list of points"),
        ([[0, 0], [40, 0, 1], [9]], "not a list of points"),
        ("0,0,1,0,0.5,0.5", "not fractions"),
        (list(range(130)), "at most 64"),
        ("0,0,65,0,20,30", "outside the 64x48 picture, at 65,0"),
        ("0,-1,40,0,20,30", "outside"),
    ],
)
def test_a_bad_polygon_is_named(points, fault):
    with pytest.raises(InputError, match=f"zone 'door'.*{fault}"):
        Layout(zones={"door": points}).check_inside((48, 64))
    with pytest.raises(InputError, match=f"Ignore polygon 2.*{fault}"):
        Layout(ignore=[TRIANGLE, points]).check_inside((48, 64))


@pytest.mark.parametrize(
    ("shapes", "fault"),
    [
        ({"lines": {"gate": TRIANGLE}}, "'gate' needs two points"),
        ({"lines": {"gate": "5,5,5,5"}}, "'gate' has no length"),
        ({"zones": [("caf\xe9", TRIANGLE), ("cafe\u0301 ", TRIANGLE)]}, "given twice"),
        ({"zones": {" ": TRIANGLE}}, "no name"),
        ({"zones": {"a" * 65: TRIANGLE}}, "1 to 64"),
        ({"zones": [TRIANGLE]}, "each zone's name"),
        ({"zones": {str(n): TRIANGLE for n in range(33)}}, "at most 32"),
        ({"ignore": [TRIANGLE] * 33}, "at most 32"),
        ({"roi": (0, 0, 15, 40)}, "at least 16"),
    ],
)
def test_other_faults_are_named(shapes, fault):
    with pytest.raises(InputError, match=fault):
        Layout(**shapes)


@given(
    st.sampled_from(["roi", "zones", "lines", "ignore"]),
    st.recursive(
        st.none() | st.integers() | st.floats() | st.text("0159,.e- "),
        lambda parts: st.lists(parts) | st.dictionaries(st.text("ab ", max_size=2), parts),
        max_leaves=8,
    ),
)
def test_anything_is_refused_or_read(key, value):
    with suppress(InputError):
        assert isinstance(Layout(**{key: value}).settings(), list)


@given(POLYGONS)
def test_geometry_agrees_with_opencv(polygon):
    outline, mask = edges(polygon), filled([polygon], (16, 24))
    for y, x in np.ndindex(mask.shape):
        signed = cv2.pointPolygonTest(np.float32(polygon), (x + 0.5, y + 0.5), True)
        assert distance(outline, x + 0.5, y + 0.5, 1, 1) == pytest.approx(abs(signed), abs=1e-4)
        assert abs(signed) < 1e-4 or mask[y, x] == contains(outline, x + 0.5, y + 0.5) == (signed > 0)
