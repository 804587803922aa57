"""Reads which breaks CHANGELOG.md allows. `test_releases.py` says how to list one."""

import re
from pathlib import Path

CHANGELOG = Path(__file__).parents[2] / "CHANGELOG.md"
_HEADING_OR_PATTERN = re.compile(r"^## (\d+\.\d+\.\d+)|<!-- allows: (.+?) -->", re.MULTILINE)


def patterns_since(release):
    """The patterns that stand under the headings of releases later than this one."""
    patterns, is_later = [], False
    for heading, pattern in _HEADING_OR_PATTERN.findall(CHANGELOG.read_text(encoding="utf-8")):
        if heading:
            is_later = _numbers(heading) > _numbers(release)
        elif is_later:
            patterns.append(pattern)
    return patterns


def matches(pattern, found):
    return re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), found) is not None


def unlisted(release, breaks):
    """Those of the breaks against this release that the changelog does not allow."""
    patterns = patterns_since(release)
    return [found for found in breaks if not any(matches(each, found) for each in patterns)]


def _numbers(version):
    return tuple(map(int, version.split(".")))
