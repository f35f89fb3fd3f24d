import subprocess

import pytest

from loopdraw import compiling, parallel
from loopdraw.cli import warming


@pytest.fixture
def started(monkeypatch):
    """The helpers that are started on three cores."""
    helpers, start = [], subprocess.Popen

    def recorded(*arguments, **options):
        helpers.append(start(*arguments, **options))
        return helpers[-1]

    monkeypatch.setattr(subprocess, "Popen", recorded)
    monkeypatch.setattr(parallel, "cores", lambda: 3)
    return helpers


def test_spare_cores_share_the_jobs_and_end_with_the_command(started, monkeypatch):
    monkeypatch.setattr(compiling, "is_compiled", lambda module: False)
    with pytest.raises(KeyboardInterrupt), warming.compiling_ahead("loft", "slice", "render"):
        raise KeyboardInterrupt
    assert [helper.args[4:] for helper in started] == [["loft", "render"], ["slice"]]
    assert all(helper.returncode is not None for helper in started)


def test_no_helper_starts_once_the_jobs_have_run(started):
    for job in warming.JOBS.values():
        job.work()
    started.clear()
    with warming.compiling_ahead(*warming.JOBS):
        assert not started
