import re
from html import unescape

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kinegrove.trainer.report.charts import RECALLS, precisions
from kinegrove.trainer.report.confusion import MAX_SHOWN, Confusion
from kinegrove.trainer.report.markup import tag


@given(st.text("<>&\"'=b/ ;#\u202e\udcff\n"))
def test_no_text_makes_an_element_or_leaves_an_attribute(text):
    title, body = re.fullmatch('<p title="([^<>"]*)">([^<>]*)</p>', tag("p", text, title=text).source).groups()
    spelled = text.replace("\u202e", r"\u202e").replace("\udcff", r"\xff").replace("\n", r"\n")
    assert unescape(title) == unescape(body) == spelled


@given(st.integers(2, 60), st.integers(0, 99))
def test_a_matrix_is_bounded_and_loses_no_count(classes, seed):
    counts = np.random.default_rng(seed).integers(1, 4, (classes, classes))
    page = Confusion({(f"c{a}", f"c{b}"): int(n) for (a, b), n in np.ndenumerate(counts)}, "clips").matrix().source
    cells = [int(each.replace(",", "")) for each in re.findall('title="([0-9,]+) clips"', page)]
    assert (sum(cells), len(cells)) == (counts.sum(), min(classes, MAX_SHOWN + 1) ** 2)


@given(st.integers(0, 99))
def test_a_curve_has_the_precision_of_the_highest_threshold_that_reaches_each_recall(seed):
    rng = np.random.default_rng(seed)
    truth, scores = np.r_[True, rng.random(20) < 0.4], rng.integers(8, size=21)
    passing = [truth[scores >= least] for least in np.unique(scores)[::-1]]
    expected = [next(each.mean() for each in passing if each.sum() / truth.sum() >= recall) for recall in RECALLS]
    assert np.allclose(precisions(truth, scores), expected)
