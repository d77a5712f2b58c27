import { z } from "zod";
import type { TaskState } from "../report.ts";
import { keyOf, type Login, notedEndpoint, RestApi, withoutSlash } from "./rest-api.ts";
import { type Context, Fault, type Vendor } from "./vendor.ts";

const API_URL = "https://api.ionq.co/v0.4";

const STATES = {
  submitted: "queued",
  ready: "queued",
  started: "running",
  // The word of v0.3.
  running: "running",
  completed: "completed",
  failed: "failed",
  canceled: "cancelled",
} as const satisfies Record<string, TaskState>;

const Job = z.object({ status: keyOf(STATES), predicted_wait_time_ms: z.number().nullish() });

/** IonQ's own cloud, which predicts a job's wait but gives no position. */
export function ionq(context: Context): Vendor {
  const api = new RestApi(context, "IonQ", () => logIn(context));
  const path = (id: string): string => `/jobs/${encodeURIComponent(id)}`;
  const predictions = new Map<string, { waitMs: number; since: number }>();

  /** IonQ does not say whether its prediction counts down, so one that stands still is counted down here. */
  function remainingMs(id: string, waitMs: number): number {
    const now = context.clock.now();
    const last = predictions.get(id);
    const since = last?.waitMs === waitMs ? last.since : now;
    predictions.set(id, { waitMs, since });
    return since + waitMs - now;
  }

  return {
    looksPerSecond: 2,
    async look(id) {
      const { status, predicted_wait_time_ms: waitMs } = await api.get(path(id), Job);
      const estimateMs = waitMs == null ? undefined : remainingMs(id, waitMs);
      return { state: STATES[status], estimateMs, resultUri: await api.url(path(id)) };
    },
    cancel: async (id) => void (await api.call("PUT", `${path(id)}/status/cancel`)),
  };
}

async function logIn(context: Context): Promise<Login> {
  const { variables } = context;
  const key = variables.QISKIT_IONQ_API_TOKEN ?? variables.IONQ_API_KEY ?? variables.IONQ_API_TOKEN;
  if (!key) throw new Fault("credentials", "there is no IonQ key; set IONQ_API_KEY");
  const url =
    (await notedEndpoint(context, "ionq")) ?? variables.QISKIT_IONQ_API_URL ?? variables.IONQ_API_URL;
  return { url: withoutSlash(url ?? API_URL), headers: { authorization: `apiKey ${key.trim()}` } };
}
