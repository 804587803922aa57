"""The dose rules. A new one is a file here and a line in the union."""

from trackstop.kinds.trial.dosing.rules import (
    boin,
    boin12,
    crm,
    three_plus_three,
    tite_boin,
    tite_crm,
)

AnyDoseRule = (
    boin.Boin
    | tite_boin.TiteBoin
    | crm.Crm
    | tite_crm.TiteCrm
    | three_plus_three.ThreePlusThree
    | boin12.Boin12
)
