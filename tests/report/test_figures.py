from trackstop.report.figures import as_lift, figure


def test_figures_keep_the_digits_that_matter():
    assert [figure(each) for each in (0, 0.012345, -1234.5, 2e-9)] == [
        "0",
        "0.0123",
        "−1,234",
        "2e−09",
    ]
    assert figure(1e9 + 0.25, step=2.5) == "1,000,000,000.25"
    assert [as_lift(each) for each in (0.0914, -0.0004, 1.5)] == ["+9.1%", "−0.04%", "+150%"]
