"""A month of a shop with twenty tests at once, for several seeds."""

import argparse
import tempfile
from collections import defaultdict

from benchmarks.measure import table
from benchmarks.shop.month import run_month


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--visitors", type=int, default=150, help="new visitors a day")
    parser.add_argument("--idle", type=int, default=13, help="idle tests beside the seven others")
    options = parser.parse_args()
    by_test, messages = defaultdict(list), 0
    for seed in range(options.first, options.first + options.seeds):
        with tempfile.TemporaryDirectory() as folder:
            results, sent = run_month(f"{folder}/shop.db", seed, options.visitors, options.idle)
        messages += sent
        for name, result in results.items():
            by_test[name.partition("-")[0]].append(result)
    header = (
        "Test",
        "Runs",
        "Units",
        "Equal to the recount",
        "Right",
        "Wrong",
        "Warnings at the end",
    )
    table(header, (row(name, results) for name, results in by_test.items()))
    print(f"{messages:,} messages")


def row(name, results):
    named = [each for each in results if each.named]
    right = sum(each.named == each.right for each in named)
    codes = [code for each in results for code in each.warnings]
    return (
        name,
        len(results),
        f"{sum(each.units for each in results) / len(results):,.0f}",
        sum(each.agrees for each in results),
        right,
        len(named) - right,
        ", ".join(f"{code} {codes.count(code)}" for code in sorted({*codes})),
    )


main()
