import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import ClientError, ConnectionClosedError, ParamValidationError
from braket.aws import AwsDevice
from braket.circuits import Circuit, FreeParameter
from conftest import POD_UID

from berth_sdks.braket import describe, tagger

GARNET = "arn:aws:braket:eu-north-1::device/qpu/iqm/Garnet"
BELL = Circuit().h(0).cnot(0, 1)
TAG = {"berth-pod-uid": POD_UID}


@pytest.fixture
def braket(start_fake, monkeypatch):
    monkeypatch.setattr(tagger, "refused", False)
    return start_fake("braket")


def create(attempts=1, **extra):
    client = boto3.Session().client("braket", config=Config(retries={"total_max_attempts": attempts}))
    return client.create_quantum_task(
        deviceArn=GARNET, shots=1, action="{}", outputS3Bucket="bucket", outputS3KeyPrefix="tasks", **extra
    )["quantumTaskArn"]


def sends(braket):
    return sum(call["operation"] == "CreateQuantumTask" for call in braket.calls)


def tags(braket):
    return [task["tags"] for task in braket.tasks]


def test_run_is_tagged_and_recorded_before_it_returns(braket, recorded):
    task = AwsDevice(GARNET).run(BELL, shots=10)
    assert recorded() == [task.id]
    assert tags(braket) == [TAG]
    assert task.queue_position().queue_position == "1"


def test_a_loop_records_its_tasks_in_order_and_gets_its_results(braket, recorded):
    braket.set(instant=True)
    device = AwsDevice(GARNET)
    results = [device.run(BELL, shots=10).result() for _ in range(5)]
    assert [result.measurement_counts for result in results] == [{"00": 5, "11": 5}] * 5
    assert recorded() == [result.task_metadata.id for result in results]


def test_a_batch_of_100_is_recorded_from_its_threads(braket, recorded):
    braket.set(instant=True)
    batch = AwsDevice(GARNET).run_batch([BELL] * 100, shots=10)
    assert sorted(recorded()) == sorted(task.id for task in batch.tasks)
    assert tags(braket) == [TAG] * 100


def test_plain_boto3_keeps_the_users_tags_and_token(braket, recorded):
    own = {"project": "vqe"}
    arn = create(tags=own, clientToken="mine")
    assert recorded() == [arn]
    assert tags(braket) == [{**own, **TAG}]
    assert braket.tasks[0]["clientToken"] == "mine"
    assert own == {"project": "vqe"}


@pytest.mark.parametrize("own", [{f"key{n}": "" for n in range(50)}, {"berth-pod-uid": "mine"}])
def test_the_users_tags_are_never_displaced(braket, recorded, own):
    arn = create(tags=own)
    assert (tags(braket), sends(braket), recorded()) == ([own], 1, [arn])


@pytest.mark.parametrize("rule", [{"allowedTags": ["project"]}, {"mostTags": 1}])
def test_a_refused_tag_is_dropped_and_not_tried_again(braket, recorded, capfd, rule):
    braket.set(**rule)
    arns = [create(tags={"project": "vqe"}) for _ in range(2)]
    assert (tags(braket), sends(braket), recorded()) == ([{"project": "vqe"}] * 2, 3, arns)
    assert capfd.readouterr().err.count("berth-pod-uid was refused") == 1


def test_a_refusal_after_a_lost_reply_makes_no_second_task(braket, recorded):
    braket.set(lostReplies=1, afterLoss={"allowedTags": []})
    arn = create(attempts=2)
    assert sends(braket) == 3
    assert [task["quantumTaskArn"] for task in braket.tasks] == [arn] == recorded()


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        ({"failWith": 500}, ClientError),
        ({"failWith": 429}, ClientError),
        ({"lostReplies": 1}, ConnectionClosedError),
    ],
)
def test_what_may_have_made_a_task_is_not_sent_again(braket, recorded, fault, error):
    braket.set(**fault)
    with pytest.raises(error):
        create()
    assert (sends(braket), recorded()) == (1, [])


def test_a_refusal_for_another_cause_reaches_the_application_as_it_is(braket):
    braket.set(denied=["CreateQuantumTask"])
    with pytest.raises(ClientError, match="AccessDenied") as caught:
        create()
    assert caught.value.__context__ is None
    braket.set(denied=[])
    create()
    assert tags(braket) == [TAG]


def test_bad_tags_fail_as_they_would_without_the_hook(braket):
    with pytest.raises(ParamValidationError, match="tags"):
        create(tags=["project"])


def test_a_volume_that_cannot_be_written_costs_only_a_warning(braket, tmp_path, capfd):
    (tmp_path / "tasks").unlink()
    (tmp_path / "tasks").mkdir()
    assert create() == braket.tasks[0]["quantumTaskArn"]
    assert tags(braket) == [TAG]
    assert "could not hand a task to the probe" in capfd.readouterr().err


def test_the_order_in_which_parameters_are_declared_does_not_count():
    action = Circuit().rx(0, FreeParameter("a")).ry(0, FreeParameter("c")).to_ir("OPENQASM").json()
    swapped = action.replace("float a", "float _").replace("float c", "float a").replace("float _", "float c")
    assert swapped != action
    assert describe({"action": swapped}) == describe({"action": action})
    assert describe({"action": action.replace("rx(a)", "rx(c)")}) != describe({"action": action})


def test_a_batch_takes_each_earlier_task_once_from_its_threads(braket, recorded, next_attempt):
    braket.set(instant=True)
    earlier = [task.id for task in AwsDevice(GARNET).run_batch([BELL] * 10, shots=10).tasks]
    next_attempt()
    later = [task.id for task in AwsDevice(GARNET).run_batch([BELL] * 12, shots=10).tasks]
    assert (len(set(later)), len(braket.tasks)) == (12, 12)
    assert set(earlier) < set(later) == set(recorded())


def test_an_earlier_task_that_may_not_be_read_is_not_submitted_again(braket, next_attempt):
    create()
    next_attempt()
    braket.set(denied=["GetQuantumTask"])
    with pytest.raises(ClientError, match="AccessDenied"):
        create()
    assert sends(braket) == 1


def test_nothing_is_submitted_once_the_gang_is_cancelled(braket, volume):
    (volume / "cancelled").touch()
    with pytest.raises(RuntimeError, match="the gang has been cancelled"):
        create()
    assert sends(braket) == 0
