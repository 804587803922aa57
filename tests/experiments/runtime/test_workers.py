import asyncio
import os
from functools import partial

import pytest

from trackstop.experiments.runtime.workers import in_subprocess


def test_the_process_ignores_the_working_folder_and_ends_with_its_work(tmp_path, monkeypatch):
    (tmp_path / "signal.py").write_text("raise SystemExit(3)")
    monkeypatch.chdir(tmp_path)
    worker = asyncio.run(in_subprocess(os.getpid))
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)


def test_a_failure_comes_back_with_its_cause():
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        asyncio.run(in_subprocess(partial(divmod, 1, 0)))
