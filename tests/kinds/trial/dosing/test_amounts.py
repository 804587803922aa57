import pytest
from pydantic import ValidationError

from trackstop.experiments.schemas.requests import NewExperiment
from trackstop.kinds.trial.dosing.amounts import amount_in, check_rising


@pytest.mark.parametrize(
    ("name", "grams"),
    [
        ("10mg", 0.01),
        ("80 mg/m2", 0.08),
        ("1,500 mg", 1.5),
        ("1 500 mg", 1.5),
        ("2 g", 2),
        ("0,8 mg", 0.0008),
        ("0,125 mg", 0.000125),
        ("1,5 G", 1.5),
        (".5mg", 0.0005),
        ("250 µg", 0.00025),
        ("DL2 (40 mg)", 0.04),
    ],
)
def test_an_amount_is_read_with_its_unit(name, grams):
    assert amount_in(name).value == pytest.approx(grams)


@pytest.mark.parametrize(
    "names",
    [
        ["10mg", "100mg", "20mg"],
        ["80 mg/m2", "60 mg/m²"],
        ["2 g", "1,500 mg"],
        ["1 mg", "0,8 mg"],
        ["1 g", "1000 mg"],
        ["20mg", "other", "10mg"],
        ["1", "10", "2"],
        ["Level 2", "Level 1"],
        ["1e7 cells", "5x10^6 cells"],
        ["10^7 cells", "10^6 cells"],
        ["10⁷ cells", "5 × 10⁶ cells"],
        ["1'000 mg", "500 mg"],
        ["1 mg/kg", "0.5 mg per kg"],
        ["100 mg/day", "50 mg/d"],
        ["100 mgs", "50 mg."],
        ["A 100 mg + B 10 mg", "A 50 mg + B 10 mg"],
    ],
)
def test_doses_that_do_not_rise_are_refused(names):
    with pytest.raises(ValueError, match="not a higher dose"):
        check_rising(names, [None] * len(names))


@pytest.mark.parametrize(
    "names",
    [
        ["0,8 mg", "1 mg", "900 mg", "1,500 mg", "2 g"],
        ["low", "high"],
        ["-1", "1", "2"],
        ["DL-2", "DL-1", "DL1"],
        ["100 mg QD", "100 mg BID", "200 mg QD"],
        ["100 mg", "3 mg/kg"],
        ["20 mg + 5 mg", "10 mg + 50 mg"],
        ["20 mg + A 5 mg", "20 mg + B 5 mg"],
        ["5×10⁵ cells", "10⁶ cells", "3 x 10^6 cells", "1e+7 cells"],
        ["500 mg", "1'000 mg"],
    ],
)
def test_names_that_rise_or_cannot_be_compared_are_accepted(names):
    assert check_rising(names, [None] * len(names)) is None


def test_stated_amounts_decide_in_a_new_trial():
    def design(*amounts):
        arms = [
            {"name": name, "amount": x} for name, x in zip(("9mg", "5mg"), amounts, strict=True)
        ]
        return NewExperiment(arms=arms, goal={"kind": "dose", "target": 0.3}, max_observations=9)

    assert design(9, 10).arms[1].amount == 10
    for amounts in ((2, 1), (None, None), (1, None)):
        with pytest.raises(ValidationError) as caught:
            design(*amounts)
        assert caught.value.errors()[0]["loc"] == ("arms",)
