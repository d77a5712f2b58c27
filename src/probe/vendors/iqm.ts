import { z } from "zod";
import type { TaskState } from "../report.ts";
import { qrmiFields } from "./qrmi-variables.ts";
import { keyOf, type Login, notedEndpoint, RestApi, readSecret, withoutSlash } from "./rest-api.ts";
import { type Context, Fault, type Vendor } from "./vendor.ts";

const STATES = {
  waiting: "queued",
  processing: "running",
  completed: "completed",
  failed: "failed",
  cancelled: "cancelled",
} as const satisfies Record<string, TaskState>;

const Job = z.object({
  status: keyOf(STATES),
  /** How many jobs are ahead of it. */
  queue_position: z.int().min(0).nullish(),
});
const TokensFile = z.object({ access_token: z.string() });

/** An IQM Server, such as Resonance. */
export function iqm(context: Context): Vendor {
  const api = new RestApi(context, "IQM", () => logIn(context));
  const path = (id: string): string => `/api/v1/jobs/${encodeURIComponent(id)}`;
  return {
    looksPerSecond: 2,
    async look(id) {
      const { status, queue_position: ahead } = await api.get(path(id), Job);
      const position = status === "waiting" && ahead != null ? ahead + 1 : undefined;
      const resultUri = await api.url(`${path(id)}/artifacts/measurements`);
      return { state: STATES[status], position, depth: position, resultUri };
    },
    cancel: async (id) => void (await api.call("POST", `${path(id)}/cancel`)),
  };
}

async function logIn(context: Context): Promise<Login> {
  const { IQM_SERVER_URL, IQM_TOKEN, IQM_TOKENS_FILE } = context.variables;
  const [qrmiUrl, qrmiToken] = qrmiFields(context.variables, /^.+_QRMI_IQM_ISA_(?=ENDPOINT$)/, [
    "ENDPOINT",
    "TOKEN",
  ]);
  const url = (await notedEndpoint(context, "iqm")) ?? IQM_SERVER_URL ?? qrmiUrl;
  if (!url) throw new Fault("credentials", "IQM's server is not known; set IQM_SERVER_URL");
  const fromFile = (path: string) =>
    readSecret(path, (text) => TokensFile.parse(JSON.parse(text)).access_token);
  const token = IQM_TOKEN ?? (IQM_TOKENS_FILE ? await fromFile(IQM_TOKENS_FILE) : qrmiToken);
  // A site's own server may need no token.
  return { url: withoutSlash(url), headers: token ? { authorization: `Bearer ${token.trim()}` } : {} };
}
