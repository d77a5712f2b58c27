import pytest
from conftest import POD_UID
from qiskit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp
from qiskit_ibm_runtime import Estimator, QiskitRuntimeService, Sampler
from qiskit_ibm_runtime.exceptions import IBMRuntimeError

from berth_sdks.ibm import tagger

TAG = f"berth-pod-uid:{POD_UID}"


@pytest.fixture
def ibm(start_fake, monkeypatch):
    monkeypatch.setattr(tagger, "refused", False)
    return start_fake("ibm")


def flip():
    circuit = QuantumCircuit(1)
    circuit.x(0)
    return circuit


def sample(own_tags=None):
    sampler = Sampler(QiskitRuntimeService().backend("ibm_fake"))
    if own_tags:
        sampler.options.environment.job_tags = own_tags
    return sampler.run([flip().measure_all(inplace=False)], shots=10).job_id()


def seen(ibm):
    return [job["tags"] for job in ibm.jobs], ibm.calls.count("POST /jobs")


def test_the_sampler_and_the_estimator_are_tagged_and_recorded(ibm, recorded):
    sampled = sample()
    estimated = Estimator(QiskitRuntimeService().backend("ibm_fake")).run([(flip(), SparsePauliOp("Z"))])
    assert recorded() == [sampled, estimated.job_id()]
    assert seen(ibm) == ([[TAG], [TAG]], 2)
    assert estimated.status() == "QUEUED"


def test_the_users_tags_are_kept(ibm):
    own = ["vqe"]
    sample(own)
    assert seen(ibm) == ([["vqe", TAG]], 1)
    assert own == ["vqe"]


@pytest.mark.parametrize("own", [list("abcdefgh"), [TAG]])
def test_a_list_that_is_full_or_has_the_tag_is_left_alone(ibm, recorded, own):
    job_id = sample(own)
    assert (seen(ibm), recorded()) == (([own], 1), [job_id])


def test_a_refused_tag_is_dropped_and_not_tried_again(ibm, recorded):
    ibm.set(mostTags=1)
    ids = [sample(["vqe"]) for _ in range(2)]
    assert (seen(ibm), recorded()) == (([["vqe"], ["vqe"]], 3), ids)


@pytest.mark.parametrize("status", [408, 429, 501])
def test_what_may_have_made_a_job_is_not_sent_again(ibm, recorded, status):
    ibm.set(failWith=status)
    with pytest.raises(IBMRuntimeError, match=str(status)):
        sample()
    assert (seen(ibm), recorded()) == (([], 1), [])
