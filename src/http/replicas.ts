import { setTimeout as sleep } from "node:timers/promises";
import type { FastifyReply, FastifyRequest } from "fastify";
import { SECOND } from "../core/base/duration.ts";
import type { Leader } from "../store/replica.ts";
import { FORWARDED, forward } from "./forward.ts";
import { Problem } from "./problem.ts";
import type { Identify } from "./rate.ts";

/** A request sits out a hand-over or a reload that takes no longer than this. */
const PATIENCE_MS = 3 * SECOND;
const LOOK_EVERY_MS = 50;
const UNREADY = "Berth is not ready: it is still reading the cluster or its database";

/** Where a service's live state is. Between leaders it is nowhere. */
export interface Replicas {
  /** While it is in this process. Aborts when it is dropped. */
  term(): AbortSignal | undefined;
  /** While another leads. */
  leader(): Leader | undefined;
  /** Whether this replica's API has TLS. It then forwards only to a leader that has it too. */
  readonly secure?: boolean;
}

/** An `onRequest` hook for routes that need the live state. They run only in the process that has it. */
export function atTheLeader(replicas: Replicas, identify: Identify, unready = UNREADY) {
  async function passOn(request: FastifyRequest, reply: FastifyReply, leader: Leader): Promise<void> {
    if (replicas.secure && leader.certificates.length === 0)
      throw new Problem(503, "Berth is not ready: the replica that leads has no TLS yet");
    // The leader would count wrong tokens against this replica's address, which all of its callers share.
    await identify(request).catch((error) => {
      if (error instanceof Problem && error.status < 500) throw error;
    });
    await forward(request, reply, leader);
  }

  return async (request: FastifyRequest, reply: FastifyReply): Promise<void> => {
    const giveUpAt = performance.now() + PATIENCE_MS;
    let problem = new Problem(503, unready);
    do {
      const [term, leader] = [replicas.term(), replicas.leader()];
      if (term) return endStreamWith(term, reply);
      try {
        if (leader && !request.headers[FORWARDED]) return await passOn(request, reply, leader);
      } catch (error) {
        if (!(error instanceof Problem && error.status === 503 && canRepeat(request))) throw error;
        problem = error;
      }
      await sleep(LOOK_EVERY_MS);
    } while (performance.now() < giveUpAt && !reply.raw.destroyed);
    throw problem;
  };
}

/** Its reader would miss changes without knowing. */
function endStreamWith(term: AbortSignal, reply: FastifyReply): void {
  const end = (): void => void (reply.sent && reply.raw.end());
  term.addEventListener("abort", end);
  reply.raw.once("close", () => term.removeEventListener("abort", end));
}

/** A write may have been done though its reply was lost, and a body can be read only once. */
function canRepeat({ method, headers }: FastifyRequest): boolean {
  return method === "GET" && !headers["content-length"] && !headers["transfer-encoding"];
}
