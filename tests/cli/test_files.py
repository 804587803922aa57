import io
import json
import re
import sys

import pytest

from tests.support import doses
from tests.support.servers import Threaded
from trackstop.cli import main
from trackstop.cli.files import LAYOUT_FLAGS
from trackstop.client import transport
from trackstop.transfer import export, trail
from trackstop.transfer.files import Layout

STEERING = "\x1b[2J\x9b[red]"


@pytest.fixture
def run(server, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TRACKSTOP_URL", server.url)
    monkeypatch.setattr(transport, "FIRST_DELAY", 0)
    return lambda *arguments: (main(arguments), *capsys.readouterr())


def test_every_option_of_the_route_is_a_flag():
    assert LAYOUT_FLAGS.keys() == Layout.model_fields.keys()


def test_import_says_what_was_added_and_left_out_and_counts_a_file_once(api, run, tmp_path):
    experiment = api.create()
    (tmp_path / "in.csv").write_text("page;sold\na;yes\nb;no\nb;\n")
    command = ("import", experiment.id, "in.csv", "--arm-column", "page", "--reward-column", "sold")
    status, output, errors = run(*command)
    assert (status, errors) == (0, "")
    assert output.startswith("Imported 2 outcomes as import-")
    assert "Left out 1 row (empty reward): line 4\n" in output
    assert run(*command)[1].startswith("No outcome added")
    assert json.loads(run(*command, "--json")[1])["duplicates"] == 2


def test_a_trials_growing_log_is_reported_as_it_was_counted(api, run, tmp_path):
    trial, log = doses.create(api), tmp_path / "log.csv"

    def report(rows, *flags):
        log.write_text(f"unit,arm,reward\n{rows}")
        return run("import", trial.id, "log.csv", *flags)[1]

    first, grown = "P1,1,0\nP2,1,0\n", "P1,1,0\nP2,1,0\nP3,1,0\n"
    report(first)
    assert report(grown, "--dry-run").startswith("Dry run: 1 outcome would be imported.\nCounted")
    assert re.match(r"Imported 1 outcome as import-\w+\.\nCounted already: 2 ", report(grown))
    assert report(f"{grown}P4,2,\n").startswith("No outcome added")
    assert trial.read()["decision"]["pending"] == 1


def test_what_the_server_says_of_the_file_is_printed(api, run, tmp_path):
    (tmp_path / "log.csv").write_text("arm,reward\n1,0\n1,\n")
    output = run("import", doses.create(api).id, "log.csv", "--empty", "skip")[1]
    assert "Warning: There is no unit to match 1 patient by." in output
    assert "Warning: The trial was not told of 1 row with no outcome." in output


def test_a_dry_run_prints_each_arms_totals_and_adds_nothing(api, run, tmp_path):
    experiment = api.create()
    (tmp_path / "in.csv").write_text("unit,arm,reward\nu1,a,0\nu1,a,1\nu2,b,\n")
    command = ("import", experiment.id, "in.csv", "--dry-run", "--empty", "zero")
    assert "repeats=" in run(*command)[2]
    assert run(*command, "--repeats", "max")[1].splitlines()[:4] == [
        "Dry run: 2 outcomes would be imported.",
        "a: 1 outcome, sum 1",
        "b: 1 outcome, sum 0",
        "Left out 1 row (repeated unit): line 3",
    ]
    assert experiment.column("observations") == [0, 0]


def test_an_export_can_be_piped_into_an_import(api, run, monkeypatch):
    source, copy = api.create(), api.create()
    source.feed(a=[1, 0], b=[1])
    exported = run("export", source.id)[1].encode()
    assert exported == source.get("export").content
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(exported)))
    assert run("import", copy.id, "-")[0] == 0
    assert copy.column("sum") == [1, 1]


def test_export_takes_its_format_from_the_name_of_the_file(api, run, tmp_path):
    experiment = api.create()
    assert run("export", experiment.id, "out.jsonl") == (0, "", "")
    assert (tmp_path / "out.jsonl").read_bytes() == experiment.get("export", format="jsonl").content


@pytest.mark.usefixtures("heavy_work_in_threads")
def test_a_failed_export_leaves_no_part_and_keeps_the_earlier_file(api, run, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "PIECE_SIZE", 1)
    monkeypatch.setattr(trail.Trail, "_end", lambda self: 1 / 0)
    (tmp_path / "old.csv").write_text("earlier")
    for name in ("old.csv", "new.csv", "-"):
        status, output, errors = run("export", api.create().id, name)
        assert (status, output, "no whole answer" in errors) == (1, "", True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old.csv": "earlier"}


def test_users_text_cannot_steer_the_terminal(api, run, tmp_path, monkeypatch):
    experiment = api.create([STEERING, "b"])
    (tmp_path / "good.csv").write_text(f"arm,reward\n{STEERING},1\nb,0\n", encoding="utf-8")
    (tmp_path / "bad.csv").write_text(f"arm,reward\nc{STEERING},1\n", encoding="utf-8")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    for _, *printed in (
        run("import", experiment.id, "good.csv"),
        run("import", experiment.id, "bad.csv"),
        run("export", experiment.id),
    ):
        assert "\\x1b[2J\\x9b[red]" in "".join(printed)
        assert "".join(printed).replace("\n", "").isprintable()


def test_a_mistake_gets_one_line_that_names_it(api, run):
    for arguments, cause in {
        ("import", api.create().id, "absent.csv"): "cannot read absent.csv: No such file",
        ("export", api.create().id, "absent/out.csv"): "cannot write absent/out.csv",
        ("export", "nothing"): "There is no experiment 'nothing'",
        ("export", "x", "--url", "example"): "must start with http://",
    }.items():
        status, _, errors = run(*arguments)
        assert (status, cause in errors, errors.count("\n")) == (1, True, 1)


def test_the_key_comes_from_the_environment(tmp_path, monkeypatch, capsys):
    with Threaded(str(tmp_path / "keys.db"), api_keys=("ann:admin:secret",)) as server:
        server.api.headers["X-API-Key"] = "secret"
        command = ["export", server.api.create().id, "--url", server.url]
        monkeypatch.delenv("TRACKSTOP_API_KEY", raising=False)
        assert main(command) == 1
        assert "Set TRACKSTOP_API_KEY" in capsys.readouterr().err
        monkeypatch.setenv("TRACKSTOP_API_KEY", "secret")
        assert main(command) == 0
