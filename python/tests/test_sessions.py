"""The tests play the probe, whose side of these files is tested in test/probe/sessions.test.ts."""

from types import SimpleNamespace

import pytest
import sdks

from berth_sdks import session

EVERY = [sdks.IbmSampler, sdks.IbmServerSampler, sdks.Ionq, sdks.Azure, sdks.QrmiIbm]


@pytest.fixture
def app(request, start_fake, monkeypatch, tmp_path):
    return request.param(start_fake, monkeypatch, tmp_path)


@pytest.fixture
def while_waiting(monkeypatch):
    """Takes a step each time that the hook sleeps, and lets 10 seconds pass."""

    def play(step):
        ticks = []
        clock = SimpleNamespace(
            monotonic=lambda: 10 * len(ticks), sleep=lambda _: ticks.append(step(len(ticks)))
        )
        monkeypatch.setattr(session, "time", clock)
        return ticks

    return play


@pytest.mark.parametrize("app", EVERY, indirect=True)
def test_a_session_stays_open_until_the_probe_allows_its_close(app, volume, while_waiting):
    def probe(tick):
        if tick == 2:
            [request] = (volume / "closing").iterdir()
            request.unlink()
        return app.fake.sessions

    seen = while_waiting(probe)
    with app.session() as session_id:
        assert (volume / "sessions").read_text().split()[0] == session_id
        app.run()
    assert seen == [{session_id: "open"}] * 3
    assert app.fake.sessions == {session_id: "closed"}
    assert (volume / "sessions").read_text().endswith(f"{session_id} closed\n")


@pytest.mark.parametrize("app", EVERY, indirect=True)
def test_a_session_in_which_nothing_was_submitted_closes_at_once(app, while_waiting):
    app.run()
    ticks = while_waiting(lambda tick: None)
    with app.session() as session_id:
        pass
    assert (ticks, app.fake.sessions) == ([], {session_id: "closed"})


@pytest.mark.parametrize("app", [sdks.Ionq], indirect=True)
@pytest.mark.parametrize(("file", "waits"), [("done", 1), ("cancelled", 1), ("heartbeat", 7)])
def test_a_session_closes_when_the_probe_is_done_or_silent(app, volume, while_waiting, file, waits):
    ticks = while_waiting(lambda tick: tick == 0 and (volume / file).touch())
    with app.session() as session_id:
        app.run()
    assert (len(ticks), app.fake.sessions) == (waits, {session_id: "closed"})


@pytest.mark.parametrize("app", [sdks.IbmSampler], indirect=True)
def test_a_later_attempt_takes_its_task_over_from_another_session(app, volume, next_attempt):
    (volume / "done").touch()
    with app.session():
        earlier = app.run()
    next_attempt()
    with app.session():
        assert app.run() == earlier


@pytest.mark.parametrize(
    ("app", "news", "state"),
    [
        (sdks.QrmiIbm, ["kept"], "open"),
        (sdks.QrmiIbm, ["kept", "cancelled"], "closed"),
        (sdks.Ionq, ["kept"], "open"),
        (sdks.Azure, ["kept"], "open"),
        (sdks.IbmSampler, ["kept"], "closed"),
    ],
    indirect=["app"],
)
def test_a_preempted_producer_sends_no_close_that_could_cancel(app, volume, while_waiting, news, state):
    ticks = while_waiting(lambda tick: [(volume / file).touch() for file in news])
    with app.session() as session_id:
        app.run()
    assert (len(ticks), app.fake.sessions) == (1, {session_id: state})
