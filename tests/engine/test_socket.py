"""Hosting, attaching, and faces that misbehave."""

import json
import os
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from forge_engine.api import wire
from forge_engine.api.client import Client
from forge_engine.home import Home
from tests.support import propose, until


def connect(home):
    link = socket.socket(socket.AF_UNIX)
    with wire.address(home) as address:
        link.connect(address)
    return link


@pytest.mark.parametrize(
    "request_line",
    [
        b"\xff\xfe",
        b"[]",
        b"[" * 100_000,
        b'{"method": "_told"}',
        b'{"method": "show", "params": {"id": 7}}',
        b'{"method": "ledger", "params": {"limit": 1e30}}',
        b'{"method": "propose", "params": {"args": ' + b"[" * 40 + b"]" * 40 + b"}}",
        b'{"method": "propose", "params": {"kind": "\\ud800", "persona": "anna", "args": {}}}',
        b'{"protocol": 2, "method": "halt"}',
    ],
    ids=range(9),
)
def test_a_bad_request_is_bad_input_and_harms_nothing(home, client, request_line):
    client.call("status")
    with connect(home) as link, link.makefile("rb") as answers:
        link.sendall(request_line + b"\n")
        assert json.loads(answers.readlines()[1])["error"] == "bad_input"
    assert client.call("verify")["entries"] == 3


def test_a_request_that_was_given_up_before_the_greeting_is_not_carried_out(home, forge):
    serve = forge.serve()
    serve.send_signal(signal.SIGSTOP)
    os.waitpid(serve.pid, os.WUNTRACED)
    with connect(home) as link:
        link.sendall(b'{"method": "halt"}\n')
    serve.send_signal(signal.SIGCONT)
    assert "halt" not in [entry["type"] for entry in forge.json("ledger", "list")]
    forge.json("halt")
    assert "halt" in [entry["type"] for entry in forge.json("ledger", "list")]


def test_a_face_that_stops_reading_holds_nobody_up(home, view, client):
    with connect(home) as deaf:
        deaf.sendall(b'{"method": "watch"}\n')
        for number in range(200):
            propose(client, "vault.write", path=f"{'n' * 200}/{'n' * 200}/{number}.md", text="")
        until(lambda: len(view["pending"]) == 200)


def test_commands_at_once_with_no_engine_share_one(home, forge):
    def append(number):
        return forge.act("vault.append", path="drafts/log.md", text=f"{number}\n")["id"]

    with ThreadPoolExecutor(12) as pool:
        assert len(set(pool.map(append, range(24)))) == 24
    assert sorted(map(int, (home.vault / "drafts/log.md").read_text().split())) == list(range(24))
    assert forge.json("ledger", "verify")["ok"]
    kinds = [entry.get("kind") for entry in forge.json("ledger", "list")]
    assert len(kinds) - kinds.count("activity.write") == 3 + 2 * 24


def test_an_attached_face_takes_over_when_the_host_is_killed(home, forge):
    serve, view = forge.serve(), {}
    assert "already runs" in forge("serve", status=1).stderr
    with Client(home, role="cockpit") as client:
        watcher = threading.Thread(target=client.watch, args=(view.update,))
        watcher.start()
        until(lambda: view.get("status", {}).get("pid") == serve.pid)
        serve.kill()
        until(lambda: view["status"]["host"] == "cockpit")
        held = forge.act("vault.write", status=3, path="a.md", text="x")
        until(lambda: [row["id"] for row in view["pending"]] == [held["id"]])
    watcher.join()


def test_a_home_may_lie_deeper_than_a_socket_address_reaches(home, tmp_path):
    (deep := tmp_path / ("d" * 200)).mkdir()
    with Client(Home(home.root.rename(deep / "a home?#%"))) as client:
        assert propose(client, "vault.write", path="drafts/a.md", text="x")["state"] == "done"


def test_a_kept_connection_takes_one_request_after_another(home, client):
    client.call("status")
    with connect(home) as link, link.makefile("rb") as answers:
        for method in (b"status", b"nothing", b"verify"):
            link.sendall(b'{"method": "%b", "keep": true}\n' % method)
            assert json.loads(answers.readline())["protocol"] == wire.PROTOCOL
            assert ("error" in json.loads(answers.readline())) == (method == b"nothing")
        link.sendall(b'{"method": "status"}\n')
        assert len(answers.readlines()) == 2


def test_a_request_given_up_on_a_kept_connection_is_not_carried_out(home, forge):
    serve = forge.serve()
    with connect(home) as link, link.makefile("rb") as answers:
        link.sendall(b'{"method": "status", "keep": true}\n')
        assert answers.readline()
        assert answers.readline()
        serve.send_signal(signal.SIGSTOP)
        os.waitpid(serve.pid, os.WUNTRACED)
        link.sendall(b'{"method": "halt"}\n')
    serve.send_signal(signal.SIGCONT)
    assert "halt" not in [entry["type"] for entry in forge.json("ledger", "list")]


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_face_whose_kept_connection_has_ended_acts_once_elsewhere(home, forge, ending):
    serve = forge.serve()
    with Client(home, role="mcp") as client:
        propose(client, "vault.append", path="drafts/log.md", text="one\n")
        serve.send_signal(ending)
        serve.wait()
        propose(client, "vault.append", path="drafts/log.md", text="two\n")
        assert client.hosting
    assert (home.vault / "drafts/log.md").read_text() == "one\ntwo\n"


def test_threads_that_share_kept_connections_each_get_their_own_answer(home):
    def write_and_read(number):
        path, text = f"drafts/{number}.md", f"{number} " * (40_000 if number % 7 == 0 else 1)
        propose(client, "vault.write", path=path, text=text)
        return propose(client, "vault.read", path=path)["evidence"]["text"] == text

    with Client(home, role="mcp") as client, ThreadPoolExecutor(8) as pool:
        assert all(pool.map(write_and_read, range(60)))
