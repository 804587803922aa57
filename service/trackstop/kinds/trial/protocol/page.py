"""The page itself. It has no script and loads nothing, and the same study gives the same bytes."""

import math
from collections.abc import Iterator, Sequence
from importlib.metadata import version

from trackstop.kinds.trial.dosing.conduct import all_rules
from trackstop.kinds.trial.dosing.protocol import OVERDOSE
from trackstop.kinds.trial.notice import NOTICE
from trackstop.kinds.trial.protocol.bars import bars
from trackstop.kinds.trial.protocol.decisions import decision_tables
from trackstop.kinds.trial.protocol.study import Result, Study, Truth
from trackstop.report.markup import Content, document, table, tag

_COHORTS = ("full cohorts", "cohorts cut short")


def page(study: Study, results: Sequence[Sequence[Result]]) -> str:
    title = study.title or f"{study.design.protocol.title} dose-finding design"
    scenarios = zip(study.scenarios, results, strict=True)
    body = (
        tag("h1", title),
        tag("p", NOTICE, kind="notice"),
        _design(study),
        decision_tables(study.design),
        _method(study),
        (tag("section", _scenario(study, n, *each)) for n, each in enumerate(scenarios, 1)),
        _reproduction(study),
    )
    return document(title, body)


def _design(study: Study) -> Iterator[Content]:
    names, protocol = study.design.names, study.design.protocol
    aim = "Highest acceptable toxicity rate" if protocol.weighs_response else "Target toxicity rate"
    facts = {
        "Design": protocol.title,
        "Dose levels": tag("ol", (tag("li", tag("bdi", name)) for name in names)),
        "Starting dose": f"Level {protocol.start + 1}",
        aim: f"{100 * protocol.target:g}%",
        "Cohort size": str(protocol.cohort_size),
        "Most patients": str(protocol.max_patients),
    }
    if protocol.min_patients:
        facts["Fewest patients, unless stopped for safety"] = str(protocol.min_patients)
    yield tag("h2", "Design")
    yield tag("dl", ((tag("dt", term), tag("dd", value)) for term, value in facts.items()))
    yield tag("h2", "Rules")
    yield tag("ol", (tag("li", rule) for rule in all_rules(protocol, names)))
    yield from (tag("p", message, kind="notice") for _, message in protocol.cautions())


def _method(study: Study) -> Iterator[Content]:
    protocol, clinic = study.design.protocol, study.clinic(study.scenarios[0])
    right = (
        f"The correct dose has the true rate nearest the target, among those below "
        f"{100 * OVERDOSE * protocol.target:.3g}%. An overdose is above both the target and "
        "that dose."
    )
    if protocol.weighs_response:
        right = (
            "The correct dose has the highest true utility among those with acceptable toxicity "
            "and response, which are drawn independently. An overdose exceeds the toxicity limit. "
            "The other designs see no response, and are judged by the same doses."
        )
    timing = (
        "In a full cohort, all are treated before any outcome is known. Where cohorts are cut "
        "short, each toxicity is known before the next patient."
    )
    if protocol.is_timed or protocol.backfill:
        late = clinic.late_share
        timing = "A toxicity's time is " + (
            f"Weibull, with {late:.0%} in the window's second half."
            if late
            else "uniform in the window."
        )
    if study.has_cohorts:
        timing += (
            f" The design is shown with {_COHORTS[clinic.cut_cohorts]}, and in the last row of "
            f"each summary with {_COHORTS[not clinic.cut_cohorts]}. A trial cuts a cohort, as "
            "its rules say, if the outcomes that call for it are known before it is "
            "full. The other "
            "designs are run in the same way as the first row."
        )
    yield tag("h2", "Operating characteristics", kind="new-page")
    yield tag(
        "p",
        f"Each scenario has {study.runs:,} trials of each design, from seed {study.seed}, "
        f"so a percentage has a standard error of at most {50 / study.runs**0.5:.2g} points. "
        f"{right} Where no dose is correct, selecting none is. Charts shade the correct answer.",
    )
    yield tag(
        "p",
        f"Patients arrive at {clinic.rate(protocol):.3g} a day, with {clinic.arrivals} gaps, and "
        "are turned away while nobody can be enrolled. Each is followed for "
        f"{clinic.window(protocol):g} days. {timing} Duration runs from the first entry to the end "
        "of the last window.",
    )


def _percent(share: float | None) -> str:
    return f"{100 * (share or 0):.1f}"


def _scenario(
    study: Study, number: int, truth: Truth, results: Sequence[Result]
) -> Iterator[Content]:
    own, names = results[0].figures, study.design.names
    right, overdoses = own.right_doses or [], own.overdoses or []
    titles = [
        each.design.protocol.title + " (exact)" * bool(each.figures.exact) for each in results
    ]
    summaries: list[tuple[Content, Result]] = [
        ((tag("span", kind=f"key s{n}"), titles[n]), each) for n, each in enumerate(results)
    ]
    if otherwise := results[0].otherwise:
        label = f"{study.design.protocol.title}, {_COHORTS[not study.clinic(truth).cut_cohorts]}"
        summaries.append((label, Result(study.design, otherwise)))
    yield tag("h3", f"Scenario {number}", truth.name and f": {truth.name}")
    yield table(
        [
            "Design",
            "Correct selection, %",
            "Overdose selected, %",
            "No dose selected, %",
            "Stopped early, %",
            "Patients",
            "Patients overdosed",
            "Toxicities",
            "Duration, days",
        ],
        (
            [
                title,
                *map(_percent, (f.correct_selection, f.overdose_selection, f.no_selection)),
                _percent(f.early_stop_rate) if design.max_observations else "–",
                f"{f.mean_observations:.1f}",
                f"{f.patients_overdosed:.1f}",
                f"{sum(f.mean_toxicities or ()):.1f}",
                f"{f.mean_duration_days:,.0f}",
            ]
            for title, (design, f, _) in summaries
        ),
    )
    levels = [str(level + 1) for level in range(len(names))]
    selected = [[100 * x for x in (*f.selection, f.no_selection or 0)] for _, f, _ in results]
    treated = [f.mean_counts for _, f, _ in results]
    yield tag(
        "div",
        bars(
            "Trials that select the dose, %",
            [*levels, "None"],
            selected,
            100,
            [*right, not any(right)],
        ),
        bars(
            "Mean patients treated",
            levels,
            treated,
            4 * math.ceil(max(map(max, treated)) / 4),
            right,
        ),
        kind="charts",
    )
    responses = study.clinic(truth).responses
    short = [each.design.protocol.title for each in results]
    yield table(
        [
            "Dose",
            "True toxicity, %",
            *["True response, %"] * bool(responses),
            *(f"{t}: selected, %" for t in short),
            *(f"{t}: patients" for t in short),
        ],
        (
            [
                (
                    f"{dose + 1}. ",
                    tag("bdi", name),
                    tag("em", " correct" * right[dose], " overdose" * overdoses[dose]),
                ),
                *(f"{100 * rates[dose]:.3g}" for rates in (truth.means, responses) if rates),
                *(f"{column[dose]:.1f}" for column in (*selected, *treated)),
            ]
            for dose, name in enumerate(names)
        ),
    )


def _reproduction(study: Study) -> Iterator[Content]:
    yield tag("h2", "The designs compared")
    for rival in study.rivals:
        protocol = rival.protocol
        size = f"Cohorts of {protocol.cohort_size}, up to {protocol.max_patients} patients. "
        yield tag(
            "p",
            tag("strong", f"{protocol.title}. "),
            size,
            " ".join(all_rules(protocol, rival.names)),
        )
    yield tag("h2", "To reproduce this page")
    yield tag("p", f"Give this to “trackstop protocol”, in release {version('trackstop')}.")
    fields = {"arms", "goal", "sampling", "min_observations", "max_observations"}
    shown = dict.fromkeys(study.model_fields_set | {"runs", "seed"}, True) | {"design": fields}
    yield tag("pre", study.model_dump_json(include=shown))
