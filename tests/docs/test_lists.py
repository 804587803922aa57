"""The generated pages say what the code says now."""

import pytest

from tests.docs.lists import codes
from tests.docs.lists.markdown import REFERENCE
from tests.docs.lists.pages import PAGES, text_of


@pytest.mark.parametrize("name", PAGES)
def test_a_generated_page_is_current(name):
    stored = (REFERENCE / name).read_text(encoding="utf-8")
    assert stored == text_of(name), "rewrite it with: python -m tests.docs.lists"


def test_a_warning_that_no_page_explains_is_noticed():
    with pytest.raises(AssertionError, match="no page of the reference explains"):
        codes.explanation("a_new_warning")
