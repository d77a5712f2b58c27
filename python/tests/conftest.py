import json
import os
import subprocess
from pathlib import Path

import pytest
from isolation import leave_the_network

import berth_hook
from berth_sdks import errors, ledger

POD_UID = "0b5c1d6e-8f0a-4c57-9d3b-2a6f4e7c8d91"
OF_THE_VENDORS = ("AWS_", "AMZN_", "AZURE_", "BRAKET_", "IONQ_", "IQM_", "NEXUS_", "QISKIT_", "BERTH_")


def pytest_configure():
    """Hooks this process before any test imports an SDK. Each takes seconds to load, so they load once."""
    for name in list(os.environ):
        if name.startswith(OF_THE_VENDORS) or name.lower().endswith("_proxy"):
            del os.environ[name]
    os.environ.update(BERTH_POD_UID=POD_UID, AWS_EC2_METADATA_DISABLED="true")
    leave_the_network()
    berth_hook.follow_submissions()


class Fake:
    """One of the fakes in test/support. Its attributes are read from the fake itself."""

    def __init__(self, server, name):
        self._server = server
        self._name = name
        self._ask(fresh=True)

    def set(self, **settings):
        self._ask(set=settings)

    def set_status(self, index, status):
        self._ask(status=[index, status])

    def __getattr__(self, name):
        return self._ask()[name]

    def _ask(self, **order):
        print(json.dumps({"fake": self._name, **order}), file=self._server.stdin, flush=True)
        return json.loads(self._server.stdout.readline())


@pytest.fixture(scope="session")
def fake_server():
    command = ["node", "--import=tsx", "test/probe/serve-fakes.ts"]
    root = Path(__file__).parents[2]
    with subprocess.Popen(
        command, cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:
        yield server


@pytest.fixture
def volume(monkeypatch, tmp_path):
    """As `berth probe stage` leaves it."""
    for folder in ("endpoints", "closing"):
        (tmp_path / folder).mkdir()
    for file in ("tasks", "submissions", "sessions"):
        (tmp_path / file).touch()
    monkeypatch.setenv("BERTH_DIR", str(tmp_path))
    monkeypatch.setattr(errors, "PAUSES_SECONDS", (0, 0))
    ledger.ledger.cache_clear()
    return tmp_path


@pytest.fixture
def next_attempt(volume, monkeypatch):
    """Becomes a new pod, to which Berth hands the tasks that this one has noted."""

    def begin():
        notes = [line.split() for line in (volume / "submissions").read_text().splitlines()]
        monkeypatch.setenv("BERTH_EARLIER_TASKS", ",".join(f"{note[1]}={note[0]}" for note in notes))
        for file in ("tasks", "submissions", "sessions"):
            (volume / file).write_text("")
        ledger.ledger.cache_clear()

    return begin


@pytest.fixture
def start_fake(fake_server, volume, monkeypatch, tmp_path):
    def start(name):
        fake = Fake(fake_server, name)
        for variable, value in {**fake.env, "HOME": str(tmp_path)}.items():
            monkeypatch.setenv(variable, value)
        return fake

    return start


@pytest.fixture
def recorded(tmp_path):
    """Reads the ids that the probe would find."""
    tasks = tmp_path / "tasks"
    return lambda: tasks.read_text().splitlines() if tasks.exists() else []
