import { z } from "zod";
import { MINUTE, SECOND } from "../../core/base/duration.ts";
import type { TaskState } from "../report.ts";
import { keyOf, type Login, notedEndpoint, RestApi, readSecret, withoutSlash } from "./rest-api.ts";
import { TtlCache } from "./ttl-cache.ts";
import { type Context, Fault, problemOf, type Vendor } from "./vendor.ts";

const VERSION = "?api-version=2026-01-15-preview";
const AUTHORITY = "https://login.microsoftonline.com";

const STATES = {
  Queued: "queued",
  Waiting: "queued",
  CancellationRequested: "queued",
  Cancelling: "queued",
  Executing: "running",
  Finishing: "running",
  Completed: "completed",
  Succeeded: "completed",
  Failed: "failed",
  Cancelled: "cancelled",
} as const satisfies Record<string, TaskState>;

const Job = z.object({
  status: keyOf(STATES),
  target: z.string(),
  creationTime: z.string().nullish(),
  outputDataUri: z.string().nullish(),
});
const Target = z.object({ id: z.string(), averageQueueTime: z.number().nullish() });
const Providers = z.object({ value: z.array(z.object({ targets: z.array(Target).nullish() })) });

/** Azure Quantum, which says nothing of one job's wait: only how long its target's jobs wait on average. */
export function azure(context: Context): Vendor {
  const { clock, log } = context;
  const api: RestApi = new RestApi(context, "Azure Quantum", () => logIn(context, api));
  const path = (id: string): string => `/jobs/${encodeURIComponent(id)}`;
  const cache = new TtlCache<z.infer<typeof Target>[]>(clock);

  async function listTargets(): Promise<z.infer<typeof Target>[]> {
    try {
      const { value } = await api.get(`/providerStatus${VERSION}`, Providers);
      return value.flatMap(({ targets }) => targets ?? []);
    } catch (error) {
      log.warn(`the average wait is unknown: ${problemOf(error).message}`);
      return [];
    }
  }

  async function estimateMs({ target, creationTime }: z.infer<typeof Job>): Promise<number | undefined> {
    const seconds = (await cache.get("", MINUTE, listTargets)).find(
      ({ id }) => id === target,
    )?.averageQueueTime;
    const createdAt = Date.parse(creationTime ?? "");
    if (seconds == null || Number.isNaN(createdAt)) return undefined;
    return createdAt + seconds * SECOND - clock.now();
  }

  return {
    looksPerSecond: 2,
    async look(id) {
      const job = await api.get(path(id) + VERSION, Job);
      const state = STATES[job.status];
      return {
        state,
        cancelling: job.status === "CancellationRequested" || job.status === "Cancelling",
        estimateMs: state === "queued" ? await estimateMs(job) : undefined,
        // The query is a signature that opens the blob, and Berth must not see it.
        resultUri: job.outputDataUri?.split("?")[0],
      };
    },
    cancel: async (id) => void (await api.call("POST", `${path(id)}:cancel${VERSION}`)),
  };
}

async function logIn(context: Context, api: RestApi): Promise<Login> {
  const pairs = (context.variables.AZURE_QUANTUM_CONNECTION_STRING ?? "").matchAll(/(\w+)=([^\s;]+)/g);
  const given = new Map([...pairs].map(([, name = "", value]) => [name.toLowerCase(), value]));
  const url = (await notedEndpoint(context, "azure")) ?? workspaceUrl(given);
  if (!url) throw new Fault("credentials", "the workspace is not known; set AZURE_QUANTUM_CONNECTION_STRING");
  const key = given.get("apikey");
  if (key) return { url, headers: { "x-ms-quantum-api-key": key } };
  const { token, renewAt } = await entraToken(context, api);
  return { url, headers: { authorization: `Bearer ${token}` }, renewAt };
}

function workspaceUrl(given: ReadonlyMap<string, string | undefined>): string | undefined {
  const names = ["quantumendpoint", "subscriptionid", "resourcegroupname", "workspacename"];
  const [endpoint, subscription, group, name] = names.map((it) => given.get(it));
  if (!endpoint || !subscription || !group || !name) return undefined;
  return `${withoutSlash(endpoint)}/subscriptions/${subscription}/resourceGroups/${group}/providers/Microsoft.Quantum/workspaces/${name}`;
}

/** For a service principal with a secret, or a pod with a workload identity. */
async function entraToken({ variables }: Context, api: RestApi): ReturnType<RestApi["token"]> {
  const {
    AZURE_TENANT_ID: tenant,
    AZURE_CLIENT_ID: client,
    AZURE_AUTHORITY_HOST: host = AUTHORITY,
  } = variables;
  const { AZURE_CLIENT_SECRET: secret, AZURE_FEDERATED_TOKEN_FILE: file } = variables;
  if (!tenant || !client || !(secret ?? file))
    throw new Fault("credentials", "there is no Azure identity; set AZURE_QUANTUM_CONNECTION_STRING");
  const proof: Record<string, string> = secret
    ? { client_secret: secret }
    : {
        client_assertion_type: "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
        client_assertion: await readSecret(file!, (text) => text.trim()),
      };
  const authority = withoutSlash(host.includes("://") ? host : `https://${host}`);
  return api.token("Microsoft Entra", `${authority}/${tenant}/oauth2/v2.0/token`, {
    grant_type: "client_credentials",
    client_id: client,
    scope: "https://quantum.microsoft.com/.default",
    ...proof,
  });
}
