"""Runs the main loop and imports against an installed command.

python -m tests.installed PATH/TO/trackstop
"""

import gzip
import random
import subprocess
import sys
import tempfile

from tests.support.servers import Process, clean_environment
from tests.transfer.files.formats.test_parquet import parquet
from tests.transfer.files.formats.test_workbooks import workbook

RATES = {"blue": 0.2, "green": 0.8}


def main_loop(api):
    experiment, chance = api.create(RATES), random.Random(1)
    for _ in range(500):
        assignment = experiment.ask()
        reward = chance.random() < RATES[assignment["arm"]]
        if (decision := experiment.tell(assignment, reward)["decision"])["stop"]:
            break
    assert (decision["reason"], decision["recommendation"]) == ("confident", "green"), decision
    for page in ("/", "/docs", "/openapi.json", "/readyz"):
        assert api.get(page).is_success, page
    return decision


def imports(server, command, environment):
    """Through `trackstop import`, so that the installed client runs too."""
    text = "unit,arm,reward\nu1,blau,1\nu2,grün,0\nu3,grün,1\n"
    names, *rows = (line.split(",") for line in text.splitlines())
    files = {
        "CSV": text.encode(),
        "Windows-1252": text.encode("cp1252"),
        "UTF-16": text.encode("utf-16"),
        "gzip": gzip.compress(text.encode()),
        "xlsx": workbook(Data=[names, *rows]),
        "Parquet": parquet(**dict(zip(names, zip(*rows, strict=True), strict=True))),
    }
    for name, content in files.items():
        experiment = server.api.create(["blau", "grün"])
        arguments = [command, "import", experiment.id, "-", "--url", server.url]
        ran = subprocess.run(arguments, input=content, capture_output=True, env=environment)
        assert ran.returncode == 0, (name, ran.stderr, server.log())
        assert experiment.column("observations") == [1, 2], name
        assert experiment.column("sum") == [1, 1], name
    return f"Imported {', '.join(files)}."


def sync(server, command, environment):
    """No driver is installed, so the query is only written."""
    experiment = server.api.create(reward={"family": "bernoulli", "event": "Paid"})
    arguments = [command, "sync", experiment.id, "--url", server.url, "--source", "duckdb://"]
    arguments += ["--exposures", "FROM seen", "--events", "FROM paid", "--print-sql"]
    ran = subprocess.run(arguments, capture_output=True, text=True, env=environment)
    assert "'Paid'" in ran.stdout, ran.stderr
    assert "the package 'duckdb'" in ran.stderr
    return "Wrote a warehouse's query."


def main(command):
    # With a checkout on PYTHONPATH, the command would not run the installed package.
    isolated = {"PYTHONPATH": ""}
    environment = clean_environment() | isolated
    with tempfile.TemporaryDirectory() as folder:
        with Process("trackstop.db", command=[command], env=isolated, cwd=folder) as server:
            print(main_loop(server.api)["summary"])
            print(imports(server, command, environment))
            print(sync(server, command, environment))
        verify = [command, "verify", "--database", "trackstop.db"]
        subprocess.run(verify, cwd=folder, env=environment, check=True)


if __name__ == "__main__":
    main(sys.argv[1])
