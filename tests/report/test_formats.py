import pytest

from trackstop.report.formats import Report, as_markdown


@pytest.mark.parametrize(
    ("text", "written"),
    [("2026-12-31: began", "2026-12-31: began"), ("- a", r"\- a"), ("12. a", r"12\. a")],
)
def test_only_what_would_begin_a_list_is_escaped_at_the_start_of_a_line(text, written):
    assert as_markdown(Report("Title", text, [], "")).splitlines()[2] == written
