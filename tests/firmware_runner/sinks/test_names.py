import ast
import re
from urllib.parse import unquote

from hypothesis import given
from hypothesis import strategies as st

from kinegrove.firmware_runner.sinks.names import identifier, jinja_string, topic_level

texts = st.text(st.characters(exclude_categories=()) | st.sampled_from("/+#%'\"\\{}\0\udcfc\uffff _-aA"), min_size=1)


@given(texts)
def test_a_name_is_one_level_of_a_topic_and_can_be_read_back(name):
    level = topic_level(name)
    assert not re.search("[/+#\0-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef\ufffe\uffff]", level)
    assert unquote(level, errors="surrogatepass") == name


@given(st.sets(texts))
def test_names_that_differ_get_plain_ids_that_differ(names):
    names |= {"a/b", "a+b", "a b", "a_b", "手", "足", "x" * 99, "x" * 100}
    ids = set(map(identifier, names))
    assert len(ids) == len(names)
    assert all(re.fullmatch(r"\w{1,43}", text, re.ASCII) for text in ids)


@given(texts)
def test_a_label_cannot_leave_its_string_in_a_template(label):
    literal = jinja_string(label)
    assert not set(literal[1:-1]) & set("'\"{}%#\n")
    assert ast.literal_eval(literal) == label  # Jinja reads escapes with Python's own codec.
