"""A small application for each SDK. `run` makes everything anew, as a second run of a script would."""

import json
from contextlib import contextmanager
from uuid import uuid4

import qiskit_ibm_runtime
import qiskit_ionq
import qnexus
import qrmi
from azure.core.credentials import AzureKeyCredential
from azure.quantum import Workspace
from azure.quantum.target import IonQ
from braket.aws import AwsDevice
from braket.circuits import Circuit
from iqm.iqm_client import IQMClient
from iqm.pulse import Circuit as IqmCircuit
from iqm.pulse import CircuitOperation
from pytket import Circuit as TketCircuit
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.quantum_info import SparsePauliOp
from qiskit_ibm_runtime.server_side.sampler import SamplerV2 as ServerSampler
from qnexus.config import CONFIG


def label():
    return f"run-{uuid4()}"


def rotation(angle, measured=True):
    """It has a generated name, and a parameter with a random id."""
    circuit = QuantumCircuit(1)
    circuit.rz(Parameter("a") * angle, 0)
    return circuit.measure_all(inplace=False) if measured else circuit


class Application:
    def __init__(self, start_fake, monkeypatch, home):
        self.fake = start_fake(self.fake_name)
        self.set_up(monkeypatch, home)

    def set_up(self, monkeypatch, home):
        pass


class Braket(Application):
    vendor = fake_name = "braket"
    failed, cancelled, completed = "FAILED", "CANCELLING", "COMPLETED"

    def set_up(self, monkeypatch, home):
        self.device = AwsDevice("arn:aws:braket:eu-north-1::device/qpu/iqm/Garnet")

    def run(self, angle=0.5, shots=10):
        return self.device.run(Circuit().rx(0, angle), shots=shots, tags={"run": label()}).id


class IbmSampler(Application):
    vendor = fake_name = "ibm"
    failed, cancelled, completed = "Failed", "Cancelled - Ran too long", "Completed"
    primitive = qiskit_ibm_runtime.Sampler
    mode = None

    def set_up(self, monkeypatch, home):
        self.backend = qiskit_ibm_runtime.QiskitRuntimeService().backend("ibm_fake")

    def run(self, angle=0.5, shots=10):
        sampler = self.primitive(self.mode or self.backend)
        sampler.options.environment.job_tags = [label()]
        return sampler.run([(rotation(angle), [1.0])], shots=shots).job_id()

    @contextmanager
    def session(self, kind=qiskit_ibm_runtime.Session):
        with kind(self.backend) as self.mode:
            yield self.mode.session_id


class IbmServerSampler(IbmSampler):
    primitive = ServerSampler

    def session(self):
        return super().session(qiskit_ibm_runtime.Batch)


class IbmEstimator(IbmSampler):
    def run(self, angle=0.5, shots=10):
        pub = (rotation(angle, measured=False), SparsePauliOp("Z"), [1.0])
        return qiskit_ibm_runtime.Estimator(self.backend).run([pub], precision=1 / shots).job_id()


class Iqm(Application):
    vendor = fake_name = "iqm"
    failed, cancelled, completed = "failed", "cancelled", "completed"

    def run(self, angle=0.5, shots=10):
        turn = CircuitOperation("prx", ("QB1",), {"angle": angle, "phase": 0.0})
        circuit = IqmCircuit(label(), (turn, CircuitOperation("measure", ("QB1",), {"key": "m"})))
        return str(IQMClient.from_url().submit_circuits([circuit], shots=shots).job_id)


class Ionq(Application):
    vendor = fake_name = "ionq"
    failed, cancelled, completed = "failed", "canceled", "completed"

    def set_up(self, monkeypatch, home):
        self.backend = qiskit_ionq.IonQProvider().get_backend("qpu.aria-1")

    def run(self, angle=0.5, shots=10, **options):
        circuit = rotation(angle).assign_parameters([1.0])
        return self.backend.run(circuit, shots=shots, extra_metadata={"run": label()}, **options).job_id()

    @contextmanager
    def session(self):
        with qiskit_ionq.Session(self.backend) as session:
            yield session.session_id


class Nexus(Application):
    vendor, fake_name = "quantinuum", "nexus"
    failed, cancelled, completed = "DEPLETED", "CANCELLING", "COMPLETED"

    def set_up(self, monkeypatch, home):
        (home / ".qnx/auth").mkdir(parents=True)
        (home / ".qnx/auth/token.json").write_text(self.fake.tokenFile)
        # The SDK has read its variables on import.
        for name, value in self.fake.env.items():
            monkeypatch.setattr(CONFIG, name.removeprefix("NEXUS_").lower(), value)
        qnexus.client.get_nexus_client(reload=True)

    def run(self, angle=0.5, shots=10, device="H2-1"):
        project = qnexus.projects.get(id=self.fake.project)
        program = qnexus.circuits.upload(TketCircuit(1).Rx(angle, 0).measure_all(), project, label())
        config = qnexus.QuantinuumConfig(device_name=device)
        return str(qnexus.start_execute_job([program], [shots], config, label(), project=project).id)


class Azure(Application):
    vendor = fake_name = "azure"
    failed, cancelled, completed = "Failed", "CancellationRequested", "Succeeded"

    def set_up(self, monkeypatch, home):
        # The SDK takes a connection string only with one of Azure's own hosts, so it is given the parts.
        string = self.fake.env["AZURE_QUANTUM_CONNECTION_STRING"]
        parts = dict(part.split("=") for part in string.split(";") if part)
        monkeypatch.delenv("AZURE_QUANTUM_CONNECTION_STRING")
        workspace = Workspace(
            parts["SubscriptionId"],
            parts["ResourceGroupName"],
            parts["WorkspaceName"],
            location="eastus",
            credential=AzureKeyCredential(parts["ApiKey"]),
            _quantum_endpoint=parts["QuantumEndpoint"],
            _from_connection_string=True,
        )
        self.target = IonQ(workspace, name="ionq.qpu.aria-1")

    def run(self, angle=0.5, shots=10):
        circuit = {"qubits": 1, "circuit": [{"gate": "rx", "target": 0, "rotation": angle}]}
        return self.target.submit(circuit, name=label(), shots=shots).id

    @contextmanager
    def session(self):
        with self.target.open_session() as session:
            yield session.id


class QrmiIbm(Application):
    vendor = fake_name = "ibm"
    failed, cancelled, completed = "Failed", "Cancelled", "Completed"

    def set_up(self, monkeypatch, home):
        names = {"ENDPOINT": "QISKIT_IBM_URL", "IAM_ENDPOINT": "IAM_URL", "IAM_APIKEY": "QISKIT_IBM_TOKEN"}
        for field, name in {**names, "SERVICE_CRN": "QISKIT_IBM_INSTANCE"}.items():
            monkeypatch.setenv(f"ibm_fake_QRMI_IBM_QCS_{field}", self.fake.env[name])
        self.resource = qrmi.QuantumResource("ibm_fake", qrmi.ResourceType.IBMQuantumComputeService)

    def run(self, angle=0.5, shots=10):
        program = {"pubs": [[f"OPENQASM 3.0; rz({angle}) $0;", None, shots]], "version": 2}
        return self.resource.task_start(qrmi.Payload.QiskitPrimitive(json.dumps(program), "sampler"))

    @contextmanager
    def session(self):
        token = self.resource.acquire()
        yield token
        self.resource.release(token)


class QrmiIqm(Iqm):
    def set_up(self, monkeypatch, home):
        monkeypatch.setenv("garnet_QRMI_IQM_ISA_ENDPOINT", self.fake.url)
        monkeypatch.setenv("garnet_QRMI_IQM_ISA_TOKEN", self.fake.env["IQM_TOKEN"])
        self.resource = qrmi.QuantumResource("garnet", qrmi.ResourceType.IQMServer)

    def run(self, angle=0.5, shots=10):
        program = json.dumps({"circuits": [{"name": label(), "instructions": [angle]}], "shots": shots})
        return self.resource.task_start(qrmi.Payload.IQMServer(program, "circuit", False, None))
