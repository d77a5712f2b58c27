"""The hook as a pod loads it: as `sitecustomize`, in an interpreter of its own."""

import ast
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import POD_UID

import berth_hook

SDKS = Path(berth_hook.__file__).with_name("berth_sdks")
SUBMIT = """
import botocore.session
botocore.session.Session().create_client("braket").create_quantum_task(
    deviceArn="arn:aws:braket:::device/sv1", shots=1, action="{}", outputS3Bucket="bucket",
    outputS3KeyPrefix="tasks",
)
"""
PATH = "import json, sys; print(json.dumps(sys.path))"


@pytest.fixture
def hook(tmp_path):
    for folder in ("hook", "pythonpath"):
        (tmp_path / folder).mkdir()
    shutil.copy(berth_hook.__file__, tmp_path / "hook" / "sitecustomize.py")
    shutil.copytree(SDKS, tmp_path / "hook" / SDKS.name)
    return str(tmp_path / "hook")


@pytest.fixture
def python(hook, tmp_path):
    def run(script, *before, **variables):
        pod = {"PYTHONPATH": hook, "BERTH_DIR": str(tmp_path), "BERTH_CONTAINER": "app"}
        env = {**os.environ, **pod, **variables}
        command = [*before, sys.executable, "-c", script]
        return subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True, check=True)

    return run


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return str(path.parent)


@pytest.mark.parametrize(("role", "follows"), [("producer", True), ("", True), ("consumer", False)])
def test_any_pod_but_a_consumer_tags_and_records(python, start_fake, recorded, role, follows):
    braket = start_fake("braket")
    assert python(SUBMIT, BERTH_ROLE=role).stderr == ""
    [task] = braket.tasks
    assert task["tags"] == ({"berth-pod-uid": POD_UID} if follows else {})
    assert recorded() == ([task["quantumTaskArn"]] if follows else [])


def test_it_imports_nothing(python):
    script = "import sys; print(sorted(sys.modules.keys() - {'sitecustomize'}))"
    assert python(script).stdout == python(script, PYTHONPATH="").stdout


@pytest.mark.parametrize("file", [Path(berth_hook.__file__), *SDKS.glob("*.py")], ids=lambda file: file.name)
def test_it_keeps_to_the_syntax_of_python_3_6(file):
    source = file.read_text()
    assert ast.parse(source, feature_version=(3, 6)).body
    assert "__future__" not in source


def test_only_a_restarted_container_takes_over_what_the_volume_lists(python, start_fake, recorded):
    braket = start_fake("braket")
    python(SUBMIT)
    python(SUBMIT)
    first, second = recorded()
    assert first != second
    # A process namespace of its own has a new process 1, as a restarted container has.
    restarted = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    python(SUBMIT, *restarted, BERTH_CONTAINER="another")
    python(SUBMIT * 3, *restarted)
    ids = [task["quantumTaskArn"] for task in braket.tasks]
    assert recorded() == [first, second, ids[2], first, second, ids[3]]


def test_a_deployments_producer_pays_once_however_often_it_restarts(python, start_fake, recorded, tmp_path):
    """The pod shares its process 1, so only the kubelet's termination log tells one run from the next."""
    braket = start_fake("braket")
    write(tmp_path / "termination-log", "")
    # The second run crashes before its second submission.
    for run, submissions in (("0a", 2), ("1b", 1), ("2c", 2)):
        log = tmp_path / "containers" / "app" / run
        write(log, "")
        mount = f'mount --bind {log} termination-log && exec "$@"'
        python(SUBMIT * submissions, "unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh")
    first, second = (task["quantumTaskArn"] for task in braket.tasks)
    assert recorded() == [first, second, first, first, second]


@pytest.mark.parametrize("role", ["producer", "consumer"])
@pytest.mark.parametrize(
    ("around", "image"),
    [
        ("{}", "/opt/a:/opt/b"),
        ("/before:{}:/after", "/opt/a"),
        ("{}:/after", "src::/after:/opt/with space"),
        ("/opt/b:{}", "/opt/a:/opt/b"),
    ],
)
def test_the_path_is_what_it_would_be_without_berth(python, hook, tmp_path, role, around, image):
    write(tmp_path / "pythonpath" / "app", image + "\n")
    script = (
        f"{PATH}; sys.stdout.flush(); import subprocess; subprocess.run([sys.executable, '-c', {PATH!r}])"
    )
    with_berth = python(script, PYTHONPATH=around.format(hook), BERTH_ROLE=role)
    assert with_berth.stdout == python(script, PYTHONPATH=around.format(image)).stdout
    assert with_berth.stderr == ""


def test_a_child_gets_the_images_path_once_and_the_hook_too(python, hook, tmp_path):
    write(tmp_path / "pythonpath" / "app", "/opt/a")
    child = "import os; print(os.environ['PYTHONPATH'])"
    script = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
    assert python(script).stdout == f"{hook}:/opt/a\n"


@pytest.mark.parametrize("files", [{}, {"app": ""}, {"app": "\n"}, {"other": "/opt/a"}])
def test_an_image_without_a_path_adds_nothing(python, tmp_path, files):
    for name, text in files.items():
        write(tmp_path / "pythonpath" / name, text)
    assert json.loads(python(PATH).stdout) == json.loads(python(PATH, PYTHONPATH="").stdout)


@pytest.mark.parametrize("source", ["pod", "image"])
def test_the_users_own_sitecustomize_runs_once_under_its_name(python, hook, tmp_path, source):
    own = write(tmp_path / "own" / "sitecustomize.py", "print('own'); answer = 42")
    if source == "image":
        write(tmp_path / "pythonpath" / "app", own)
    path = f"{hook}:{own}" if source == "pod" else hook
    result = python("import sitecustomize; print(sitecustomize.answer)", PYTHONPATH=path)
    assert (result.stdout, result.stderr) == ("own\n42\n", "")


@pytest.mark.parametrize("text", ["import not_there", "raise ValueError('mine')"])
def test_a_broken_sitecustomize_is_reported_as_ever(python, hook, tmp_path, text):
    own = write(tmp_path / "own" / "sitecustomize.py", text)
    stderr = python("pass", PYTHONPATH=f"{hook}:{own}").stderr
    assert "Error in sitecustomize" in stderr
    assert stderr == python("pass", PYTHONPATH=own).stderr


def test_an_sdk_that_the_users_sitecustomize_imports_is_followed(
    python, hook, tmp_path, start_fake, recorded
):
    braket = start_fake("braket")
    own = write(tmp_path / "own" / "sitecustomize.py", "import botocore.client")
    script = SUBMIT + "print(type(botocore.client.__loader__).__name__)"
    assert python(script, PYTHONPATH=f"{hook}:{own}").stdout == "SourceFileLoader\n"
    assert recorded() == [braket.tasks[0]["quantumTaskArn"]]


def test_an_sdk_that_has_changed_beyond_recognition_still_imports(python, hook, tmp_path):
    write(tmp_path / "own" / "botocore" / "__init__.py", "")
    write(tmp_path / "own" / "botocore" / "client.py", "print('imported')")
    result = python("import botocore.client", PYTHONPATH=f"{hook}:{tmp_path / 'own'}")
    assert result.stdout == "imported\n"
    assert "cannot follow the tasks of this version of botocore.client" in result.stderr
