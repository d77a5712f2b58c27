"""A later attempt takes over the tasks of an earlier one, with every SDK."""

import re

import pytest
import sdks

from berth_sdks.errors import Outage

EVERY = [
    sdks.Braket,
    sdks.IbmSampler,
    sdks.Iqm,
    sdks.Ionq,
    sdks.Nexus,
    sdks.Azure,
    sdks.QrmiIbm,
    sdks.QrmiIqm,
]


@pytest.fixture
def app(request, start_fake, monkeypatch, tmp_path):
    return request.param(start_fake, monkeypatch, tmp_path)


@pytest.mark.parametrize("app", [*EVERY, sdks.IbmServerSampler, sdks.IbmEstimator], indirect=True)
def test_the_nth_identical_submission_gets_the_nth_task(app, volume, recorded, next_attempt, capfd):
    earlier = [app.run(), app.run()]
    assert recorded() == earlier
    assert re.fullmatch(rf"{app.vendor}\.[0-9a-f]{{16}}", (volume / "submissions").read_text().split()[1])
    assert "berth:" not in capfd.readouterr().err
    app.fake.set_status(0, app.completed)

    next_attempt()
    later = [app.run(angle=0.25), app.run(shots=20), app.run(), app.run(), app.run()]
    assert later[2:4] == earlier
    assert (recorded(), len(set(later)), len(app.fake.jobs)) == (later, 5, 5)


@pytest.mark.parametrize("app", EVERY, indirect=True)
def test_failed_cancelled_and_unknown_tasks_are_passed_over(app, volume, next_attempt):
    earlier = [app.run() for _ in range(4)]
    app.fake.set_status(0, app.failed)
    app.fake.set_status(1, app.cancelled)
    notes = volume / "submissions"
    notes.write_text(notes.read_text().replace(earlier[2], earlier[2][:-8] + "00000000"))
    next_attempt()
    assert (app.run(), len(app.fake.jobs)) == (earlier[3], 4)


@pytest.mark.parametrize("app", EVERY, indirect=True)
def test_nothing_is_submitted_during_an_outage(app, recorded, next_attempt, monkeypatch):
    earlier = app.run()
    next_attempt()
    # The SDKs pause between their own retries.
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    app.fake.set(failWith=500)
    with pytest.raises(Outage):
        app.run()
    app.fake.set(failWith=None)
    assert (app.run(), recorded(), len(app.fake.jobs)) == (earlier, [earlier], 1)


@pytest.mark.parametrize(
    ("app", "path"),
    [
        (sdks.Iqm, ""),
        (sdks.Ionq, "/v0.4"),
        (sdks.Nexus, ""),
        (sdks.Azure, "/subscriptions/.+/resourceGroups/lab/providers/Microsoft.Quantum/workspaces/qpu"),
    ],
    indirect=["app"],
)
def test_the_probe_is_told_the_vendors_address(app, path, volume):
    app.run()
    assert re.fullmatch(app.fake.url + path, (volume / "endpoints" / app.vendor).read_text())


@pytest.mark.parametrize(
    ("app", "options"), [(sdks.Ionq, {"dry_run": True}), (sdks.Nexus, {"device": "H2-1SC"})], indirect=["app"]
)
def test_a_job_that_only_checks_a_program_is_no_task(app, options, recorded):
    app.run(**options)
    assert (recorded(), len(app.fake.jobs)) == ([], 1)
