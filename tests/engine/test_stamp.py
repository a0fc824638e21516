"""After a SIGKILL, a start reads the whole ledger only if it may have changed."""

import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from forge_engine import ledger_files, record, stamp

ACT = ["act", "vault.write", "--args", '{"path": "drafts/a.md", "text": "x"}']


def kill(*step):
    killed = subprocess.run([sys.executable, Path(__file__).with_name("die_at.py"), *step, *ACT])
    assert killed.returncode == -signal.SIGKILL


def kill_between_commits():
    kill("after", "forge_engine.record:Record.append", "2")


@pytest.fixture
def starts_in_full(home, monkeypatch):
    def start():
        checks = []
        monkeypatch.setattr(record, "verify_home", checks.append)
        record.Record(home).close()
        return bool(checks)

    return start


def test_a_kill_between_commits_needs_no_full_check(starts_in_full):
    kill_between_commits()
    assert not starts_in_full()


def test_a_kill_within_a_commit_does(starts_in_full):
    kill("after", "forge_kernel.ledger.writer:Ledger.append", "2")
    assert starts_in_full()
    assert not starts_in_full()


def test_so_does_a_restart_of_the_box(starts_in_full, tmp_path, monkeypatch):
    kill_between_commits()
    (tmp_path / "boot_id").write_text("another")
    monkeypatch.setattr(stamp, "BOOT_ID", tmp_path / "boot_id")
    assert starts_in_full()


def test_an_edit_after_the_kill_is_found(home):
    kill_between_commits()
    with closing(sqlite3.connect(home.ledger, isolation_level=None)) as db:
        db.execute("UPDATE entries SET line = replace(line, 'a.md', 'b.md') WHERE seq < 6")
    with closing(record.Record(home)) as found:
        assert "was changed" in found.broken


def test_an_engine_whose_log_was_touched_stops_vouching(home):
    with closing(record.Record(home)) as running:
        running.append(record.Draft("note", "", {}))
        vouched = (home.run / "verified").read_bytes()
        with Path(f"{home.ledger}-wal").open("ab") as log:
            log.write(b"\0")
        running.append(record.Draft("note", "", {}))
        assert (home.run / "verified").read_bytes() == vouched


def overwrite_in_the_log(home):
    """With the byte that is there, so that only the log's time can tell."""
    time.sleep(3 * ledger_files.TICK_NS / 1e9)
    with Path(f"{home.ledger}-wal").open("r+b") as log:
        first = log.read(1)
        log.seek(0)
        log.write(first)
    time.sleep(3 * ledger_files.TICK_NS / 1e9)


def test_a_write_to_the_log_after_the_kill_is_noticed(home, starts_in_full):
    kill_between_commits()
    overwrite_in_the_log(home)
    assert starts_in_full()


def test_so_is_one_made_after_the_clock_was_set_back(home, starts_in_full):
    kill_between_commits()
    os.utime(f"{home.ledger}-wal", (0, time.time() - 3600))
    assert starts_in_full()


@pytest.mark.parametrize("commits_after", [0, 1])
def test_a_clean_stop_does_not_hide_a_write_to_the_log(home, starts_in_full, commits_after):
    with closing(record.Record(home)) as running:
        running.append(record.Draft("note", "", {}))
        overwrite_in_the_log(home)
        for _ in range(commits_after):
            running.append(record.Draft("note", "", {}))
    assert starts_in_full()
    assert not starts_in_full()


def test_a_reader_beside_the_engine_costs_no_full_check(home, starts_in_full):
    read = f"import sqlite3; sqlite3.connect({str(home.ledger)!r}).execute('SELECT * FROM head')"
    with closing(record.Record(home)) as running:
        running.append(record.Draft("note", "", {}))
        subprocess.run([sys.executable, "-c", read], check=True)
        running.append(record.Draft("note", "", {}))
    assert not starts_in_full()


@pytest.mark.parametrize("left", [b"", b"x" * 32, b"\xff" * 76])
def test_a_stamp_that_cannot_be_read_vouches_for_nothing(home, starts_in_full, left):
    (home.run / "verified").write_bytes(left)
    assert starts_in_full()
