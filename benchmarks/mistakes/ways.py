"""The ways in which a shop reports its visitors. Some are sound, and some are honest mistakes."""

from typing import NamedTuple

import numpy as np

WINDOW = {"seconds": 3 * 86_400}


class Visits(NamedTuple):
    """Each array has an entry for every visitor."""

    number: np.ndarray
    day: np.ndarray
    arm: np.ndarray
    values: np.ndarray
    """A column for the reward, and one for any guardrail."""
    known: np.ndarray
    """The day on which the values become known."""

    def where(self, chosen):
        return Visits(*(each[chosen] for each in self))


class Way:
    """One is made for each run, and `report` is called at the end of each day."""

    asks = None
    """`by unit` or `anonymously`, if the service assigns the arms."""
    is_sound = True
    is_totals = False
    window = None

    def __init__(self, experiment):
        self.experiment = experiment
        self.metrics = [metric.name for metric in experiment.design.metrics]

    def report(self, visits, today):
        raise NotImplementedError


class ByUnit(Way):
    """Every outcome is posted for its unit, zeros too."""

    asks = "by unit"

    def report(self, visits, today):
        self.experiment.tell(self.posts(visits.where(visits.known == today)))

    def posts(self, visits):
        rows = zip(visits.number.tolist(), visits.arm, visits.values.tolist(), strict=True)
        return [
            self.subject(number, arm)
            | {"reward": reward, "metrics": dict(zip(self.metrics, others, strict=True)) or None}
            for number, arm, (reward, *others) in rows
        ]

    def subject(self, number, arm):
        return {"unit": str(number)}


class Retries(ByUnit):
    """A third of each day's outcomes are sent again on the next."""

    def report(self, visits, today):
        again = (visits.known == today - 1) & (visits.number % 3 == 0)
        self.experiment.tell(self.posts(visits.where(again | (visits.known == today))))


class OnlyEvents(ByUnit):
    """Nothing is posted for a visitor who had no event, and the experiment has no window."""

    is_sound = False

    def posts(self, visits):
        return super().posts(visits.where(visits.values.any(axis=1)))


class Windowed(OnlyEvents):
    """The same, with a window of three days."""

    is_sound, window = True, WINDOW


class ByArm(ByUnit):
    """The shop splits the traffic itself, and each outcome names only its arm."""

    asks = None

    def subject(self, number, arm):
        return {"arm": arm}


class AnonymousAsks(ByArm):
    """The service assigns the arms, and each outcome names only its arm."""

    asks = "anonymously"


class DailyKeys(Way):
    """Each day has a key, with the totals of the outcomes that became known on that day."""

    is_totals = True

    def report(self, visits, today):
        self.send(today, visits.where(visits.known == today))

    def send(self, key, visits, **body):
        self.experiment.put(key, self.totals(visits), **body)

    def totals(self, visits):
        return [
            self._totals_of(arm, visits.values[visits.arm == arm])
            for arm in self.experiment.design.names
        ]

    def _totals_of(self, arm, values):
        sums, squares = values.sum(axis=0).tolist(), float(values[:, 0] @ values[:, 0])
        metrics = {name: {"sum": each} for name, each in zip(self.metrics, sums[1:], strict=True)}
        counts = {"arm": arm, "count": len(values), "sum": sums[0], "sum_squares": squares}
        return counts | {"metrics": metrics}


class AsksAndKeys(DailyKeys):
    """The same, for visitors whose arms the service assigned."""

    asks = "anonymously"


class ToDate(DailyKeys):
    """One key holds every visitor so far, with 0 for an outcome that is not known yet."""

    def report(self, visits, today):
        so_far = visits._replace(values=visits.values * (visits.known <= today)[:, None])
        self.send("all", so_far, final=False)


class RunningTotals(DailyKeys):
    """Each day's key holds all the days so far."""

    is_sound = False

    def report(self, visits, today):
        self.send(today, visits.where(visits.known <= today))


class Regions(RunningTotals):
    """The same for each of three regions of unlike size, which report in any order."""

    def report(self, visits, today):
        regions = np.digitize(visits.number % 10, [2, 5])
        for region in np.random.default_rng([today, len(regions)]).permutation(3):
            self.send(
                f"{region}-{today}", visits.where((visits.known <= today) & (regions == region))
            )


class WeekToDate(RunningTotals):
    """Each day's key holds all the days since Thursday."""

    def report(self, visits, today):
        this_week = (visits.known + 2) // 7 == (today + 2) // 7
        self.send(today, visits.where((visits.known <= today) & this_week))


class LastWeek(RunningTotals):
    """Each day's key holds the last seven days."""

    def report(self, visits, today):
        self.send(today, visits.where((visits.known <= today) & (visits.known > today - 7)))


class Subtotals(RunningTotals):
    """Each day has a key for each of two devices, and a third with their sum."""

    def report(self, visits, today):
        visits = visits.where(visits.known == today)
        for name, chosen in (("phone", visits.number % 3 > 0), ("desk", visits.number % 3 == 0)):
            self.send(f"{name}-{today}", visits.where(chosen))
        self.send(f"all-{today}", visits)


class Files(DailyKeys):
    """Each day has a file."""

    def send(self, key, visits):
        self.upload(key, self.totals(visits))

    def upload(self, day, arms):
        lines = [
            [day, arm["arm"], arm["count"], arm["sum"], arm["sum_squares"]]
            + [each["sum"] for each in arm["metrics"].values()]
            for arm in arms
            if arm["count"]
        ]
        header = ["day", "arm", "count", "sum", "sum_squares", *self.metrics]
        if lines:
            self.experiment.upload("\n".join(",".join(map(str, row)) for row in [header, *lines]))


class FilesByArm(Files):
    """Each day has a file for each arm."""

    def send(self, key, visits):
        for arm in self.totals(visits):
            self.upload(key, [arm])


class FilesAgain(Files):
    """Each day's file is saved again with its rows in another order, and sent again."""

    is_sound = False

    def send(self, key, visits):
        super().send(key, visits)
        self.upload(f"{key} again", self.totals(visits)[::-1])


class PostsAndTotals(ByUnit):
    """Every outcome is posted for its unit, and counted in the day's key as well."""

    is_sound = False

    def report(self, visits, today):
        super().report(visits, today)
        DailyKeys(self.experiment).report(visits, today)


WAYS = {
    "by unit": ByUnit,
    "retries": Retries,
    "window": Windowed,
    "only events": OnlyEvents,
    "anonymous asks": AnonymousAsks,
    "by arm": ByArm,
    "posts and totals": PostsAndTotals,
    "daily keys": DailyKeys,
    "asks and keys": AsksAndKeys,
    "to date": ToDate,
    "running totals": RunningTotals,
    "regions": Regions,
    "week to date": WeekToDate,
    "last week": LastWeek,
    "subtotals": Subtotals,
    "files": Files,
    "files by arm": FilesByArm,
    "files again": FilesAgain,
}
