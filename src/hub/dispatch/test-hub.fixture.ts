import { NOTHING_KNOWN } from "../../kube/cache/catalog.ts";
import { type StatedShape, translateShape } from "../../kube/pods/shape.ts";
import { Random } from "../../sim/random.ts";
import type { Changes, Document, JobRecord, Terms } from "../records.ts";
import type { Decision } from "../schemas.ts";
import { DEFAULT_HUB_SETTINGS, Dispatcher } from "./dispatcher.ts";
import { applyUpdate, type StatusUpdate, submit } from "./life.ts";
import { register, report } from "./registry.ts";

export const GPU = "nvidia.com/gpu";

export function gang(count: number, gpus = 8, rest: Partial<StatedShape> = {}, role = {}): StatedShape {
  return { name: `${count}x${gpus}`, roles: [{ count, requests: { [GPU]: `${gpus}` }, ...role }], ...rest };
}

interface Asked extends Partial<Omit<Terms, "shapes">>, Partial<Pick<JobRecord, "kind" | "namespace">> {
  readonly shapes?: readonly StatedShape[];
}

/** A dispatcher with these clusters and states, on which each call is a cycle of its own. */
export class TestHub {
  readonly dispatcher: Dispatcher;
  readonly #records = new Map<string, JobRecord>();
  readonly #decisions = new Map<string, Decision>();
  #now = 0;

  constructor(states: Record<string, Document> = {}, seed = 1) {
    const random = new Random(seed);
    const nothing = { clusters: [], tokens: [], jobs: [], lastSequence: 0 };
    this.dispatcher = new Dispatcher(nothing, DEFAULT_HUB_SETTINGS, 0, () => random.next());
    for (const [name, state] of Object.entries(states)) {
      this.cycle((dispatcher) => register(dispatcher, name, "hash"));
      this.report(name, state);
    }
  }

  cycle(act: (dispatcher: Dispatcher) => unknown = () => {}): Changes {
    this.dispatcher.begin(this.#now);
    act(this.dispatcher);
    const changes = this.dispatcher.end();
    for (const [id, record] of changes.jobs) this.#records.set(id, record);
    for (const { jobId, decision } of changes.decisions) this.#decisions.set(jobId, decision);
    return changes;
  }

  pass(ms: number): void {
    this.#now += ms;
    this.cycle();
  }

  report(name: string, state: Document): void {
    this.cycle((dispatcher) => report(dispatcher, name, state));
  }

  submit({ kind = "payload", namespace = "default", shapes = [], ...rest }: Asked = {}): JobRecord {
    const id = `job-${this.#records.size + 1}`;
    const terms = {
      attributes: {},
      shapes: shapes.map((it) => translateShape(it, namespace, NOTHING_KNOWN)),
      ...rest,
    };
    const identity = { id, name: id, kind, namespace, submitter: null, key: null, digest: null };
    this.cycle((dispatcher) => submit(dispatcher, { ...identity, terms, cargo: {} }));
    return this.latest({ id });
  }

  /** Has the cluster that it was assigned to say these in turn. */
  say(job: JobRecord, ...states: StatusUpdate["state"][]): JobRecord {
    for (const state of states)
      this.cycle((dispatcher) => applyUpdate(dispatcher, job.cluster!, this.latest(job), { state }));
    return this.latest(job);
  }

  latest({ id }: { id: string }): JobRecord {
    return this.#records.get(id)!;
  }

  decision({ id }: JobRecord): Decision {
    return this.#decisions.get(id)!;
  }

  /** Each cluster's outcome, and its message or value. */
  verdicts(job: JobRecord): Record<string, string> {
    const lines = this.decision(job).verdicts.map(({ cluster, outcome, message, value }) => [
      cluster,
      [outcome, message ?? value].filter((part) => part !== undefined).join(": "),
    ]);
    return Object.fromEntries(lines);
  }
}
