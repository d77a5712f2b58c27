import { type Call, FakeVendor, type Job, type Reply } from "./fake-vendor.ts";

const TOKEN = "dummy-token";
const SOME_ID = "7c1f5a52-3a0e-4c1b-9f6d-0d2b8e4a6c13";
const COMPUTER = { id: SOME_ID, alias: "garnet", display_name: "Garnet" };

const gate = (name: string) => ({
  implementations: { [name]: { loci: [["QB1"]] } },
  default_implementation: name,
  override_default_implementation: {},
});
const ARCHITECTURE = {
  calibration_set_id: SOME_ID,
  qubits: ["QB1"],
  computational_resonators: [],
  gates: { prx: gate("drag_gaussian"), measure: gate("constant") },
};

/** An IQM Server with one quantum computer, as iqm-client 36 calls it. */
export class FakeIqm extends FakeVendor {
  readonly words = { queued: "waiting", running: "processing", cancelled: "cancelled" };
  /** How many jobs are ahead of each that waits. */
  ahead: number | null = 5;

  get env() {
    return { IQM_SERVER_URL: this.url, IQM_TOKEN: TOKEN };
  }

  protected answer({ route, headers, body }: Call): Reply {
    if (headers.authorization !== `Bearer ${TOKEN}`) return [401, { message: "Unauthorized" }];
    const [job, pattern] = this.jobIn(route.replace("/api/v1", ""));
    if (pattern === "GET /quantum-computers") return [200, { quantum_computers: [COMPUTER] }];
    if (pattern === "GET /calibration-sets/garnet/default/dynamic-quantum-architecture")
      return [200, ARCHITECTURE];
    if (pattern === "POST /jobs/garnet/circuit") return [200, this.#describe(this.submit(JSON.parse(body)))];
    if (job && pattern === "GET /jobs/ID") return [200, this.#describe(job)];
    if (job && pattern === "POST /jobs/ID/cancel") return this.cancel(job, 200);
    return [404, { message: "Not found" }];
  }

  #describe({ id, status }: Job): object {
    const fields = { qc: COMPUTER, artifacts: [], messages: [], timeline: [] };
    return {
      id,
      type: "circuit",
      status,
      queue_position: status === "waiting" ? this.ahead : null,
      ...fields,
    };
  }
}
