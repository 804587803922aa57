import asyncio
import os

import pytest

from trackstop.app.runtime.offloading import in_subprocess


def test_the_process_ignores_the_working_folder_and_ends_with_its_work(tmp_path, monkeypatch):
    (tmp_path / "signal.py").write_text("raise SystemExit(3)")
    monkeypatch.chdir(tmp_path)
    worker = asyncio.run(in_subprocess(os.getpid))
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)
