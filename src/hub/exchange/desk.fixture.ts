import { NOTHING_KNOWN } from "../../kube/cache/catalog.ts";
import { type StatedShape, translateShape } from "../../kube/pods/shape.ts";
import { Random } from "../../sim/random.ts";
import type { Changes, Document, JobRecord, Terms } from "../records.ts";
import type { Decision } from "../schemas.ts";
import { DEFAULT_HUB_SETTINGS, Exchange } from "./exchange.ts";
import { hear, submit, type Word } from "./life.ts";
import { register, report } from "./registry.ts";

export const GPU = "nvidia.com/gpu";

export function gang(count: number, gpus = 8, rest: Partial<StatedShape> = {}, role = {}): StatedShape {
  return { name: `${count}x${gpus}`, roles: [{ count, requests: { [GPU]: `${gpus}` }, ...role }], ...rest };
}

interface Asked extends Partial<Omit<Terms, "shapes">>, Partial<Pick<JobRecord, "kind" | "namespace">> {
  readonly shapes?: readonly StatedShape[];
}

/** An exchange with these clusters and states, on which each call is a cycle of its own. */
export class Desk {
  readonly exchange: Exchange;
  readonly #records = new Map<string, JobRecord>();
  readonly #decisions = new Map<string, Decision>();
  #now = 0;

  constructor(states: Record<string, Document> = {}, seed = 1) {
    const random = new Random(seed);
    const nothing = { clusters: [], tokens: [], jobs: [], lastSequence: 0 };
    this.exchange = new Exchange(nothing, DEFAULT_HUB_SETTINGS, 0, () => random.next());
    for (const [name, state] of Object.entries(states)) {
      this.cycle((exchange) => register(exchange, name, "hash"));
      this.report(name, state);
    }
  }

  cycle(act: (exchange: Exchange) => unknown = () => {}): Changes {
    this.exchange.begin(this.#now);
    act(this.exchange);
    const changes = this.exchange.end();
    for (const [id, record] of changes.jobs) this.#records.set(id, record);
    for (const { jobId, decision } of changes.decisions) this.#decisions.set(jobId, decision);
    return changes;
  }

  pass(ms: number): void {
    this.#now += ms;
    this.cycle();
  }

  report(name: string, state: Document): void {
    this.cycle((exchange) => report(exchange, name, state));
  }

  submit({ kind = "payload", namespace = "default", shapes = [], ...rest }: Asked = {}): JobRecord {
    const id = `job-${this.#records.size + 1}`;
    const terms = {
      attributes: {},
      shapes: shapes.map((it) => translateShape(it, namespace, NOTHING_KNOWN)),
      ...rest,
    };
    const identity = { id, name: id, kind, namespace, submitter: null, key: null, digest: null };
    this.cycle((exchange) => submit(exchange, { ...identity, terms, cargo: {} }));
    return this.latest({ id });
  }

  /** Has the cluster that it was assigned to say these in turn. */
  say(job: JobRecord, ...states: Word["state"][]): JobRecord {
    for (const state of states)
      this.cycle((exchange) => hear(exchange, job.cluster!, this.latest(job), { state }));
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
