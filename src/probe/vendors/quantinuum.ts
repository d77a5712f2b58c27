import { resolve } from "node:path";
import { z } from "zod";
import type { TaskState } from "../report.ts";
import { keyOf, type Login, notedEndpoint, RestApi, readSecret } from "./rest-api.ts";
import { type Context, Fault, type Vendor } from "./vendor.ts";

const STATES = {
  SUBMITTED: "queued",
  QUEUED: "queued",
  RETRYING: "queued",
  CANCELLING: "queued",
  RUNNING: "running",
  COMPLETED: "completed",
  CANCELLED: "cancelled",
  ERROR: "failed",
  TERMINATED: "failed",
  DEPLETED: "failed",
} as const satisfies Record<string, TaskState>;

const Status = z.object({ status: keyOf(STATES), queue_position: z.int().nullish() });
const RefreshFile = z.object({ data: z.object({ refresh_token: z.string() }) });
const AccessFile = z.object({ data: z.object({ access_token: z.string() }) });

/** Quantinuum's Nexus. */
export function quantinuum(context: Context): Vendor {
  const api: RestApi = new RestApi(context, "Nexus", () => logIn(context, api));
  const path = (id: string): string => `/api/jobs/v1beta3/${encodeURIComponent(id)}`;
  return {
    looksPerSecond: 2,
    async look(id) {
      const { status, queue_position: place } = await api.get(
        `${path(id)}/attributes/status?scope=user`,
        Status,
      );
      const depth = status === "QUEUED" && place != null && place >= 0 ? place + 1 : undefined;
      return {
        state: STATES[status],
        cancelling: status === "CANCELLING",
        // Nexus does not say whether it counts from 0 or from 1, so only a 0 is certain.
        position: depth === 1 ? 1 : undefined,
        depth,
        resultUri: await api.url(path(id)),
      };
    },
    cancel: async (id) => void (await api.call("POST", `${path(id)}/rpc/cancel?scope=user`, {})),
  };
}

/** Uses the files that `qnx login` writes. */
async function logIn(context: Context, api: RestApi): Promise<Login> {
  const { variables } = context;
  const { HOME = "/", NEXUS_PROTOCOL = "https", NEXUS_PORT = "443" } = variables;
  const domain = variables.NEXUS_DOMAIN ?? variables.NEXUS_HOST ?? "nexus.quantinuum.com";
  const url = (await notedEndpoint(context, "quantinuum")) ?? `${NEXUS_PROTOCOL}://${domain}:${NEXUS_PORT}`;
  if (variables.NEXUS_MANAGED_TOKENS) {
    const file = resolve(HOME, variables.NEXUS_MANAGED_TOKEN_PATH ?? ".qnx/managed_auth", "id.json");
    const { data } = await readSecret(file, (text) => AccessFile.parse(JSON.parse(text)));
    return { url, headers: { cookie: `myqos_id=${data.access_token}` } };
  }
  const file = resolve(HOME, variables.NEXUS_TOKEN_PATH ?? ".qnx/auth", "token.json");
  const { data } = await readSecret(file, (text) => RefreshFile.parse(JSON.parse(text)));
  const headers = { cookie: `myqos_oat=${data.refresh_token}` };
  const { cookies } = await api.authenticate("Nexus's token service", `${url}/auth/tokens/refresh`, {
    headers,
  });
  const cookie = cookies.find((it) => it.startsWith("myqos_id="))?.split(";")[0];
  if (!cookie) throw new Fault("outage", "Nexus's token service gave no token");
  return { url, headers: { cookie } };
}
