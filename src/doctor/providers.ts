import type { V1Secret } from "@kubernetes/client-node";
import { request } from "undici";
import { type Pool, PoolList } from "../api/schemas.ts";
import { causeOf } from "../core/base/errors.ts";
import type { Availability, Failure } from "../engine/ports/outside.ts";
import { ProblemBody } from "../http/schemas.ts";
import type { Installation } from "../installation/installation.ts";
import { openTunnel } from "../installation/tunnel.ts";
import { ProviderClient, type ProviderClientOptions } from "../providers/client.ts";
import { AvailabilityReply } from "../providers/protocol.ts";
import { type Finding, failed, ok, skipped } from "./finding.ts";
import { failureOf } from "./pods.ts";
import type { Target } from "./target.ts";

/** Berth's word for a provider that it has had no cause to poll. */
const IDLE = /not asked/;
const PROVIDER_MEND = "Check the pool's provider.url and tokenFile, and read the provider's log.";

/** One finding for each pool whose figures come from outside. */
export async function checkProviders(target: Target): Promise<Finding[]> {
  const pools = (await target.ask("v1/pools", PoolList)).pools.filter(({ kind }) => kind !== "fixed");
  if (pools.length === 0) return [skipped("no pool has a provider or a monitor")];
  return Promise.all(
    pools.map(async (pool) => {
      const finding = await checkPool(target, pool).catch((error) => skipped(causeOf(error)));
      return { ...finding, message: `pool ${pool.name}: ${finding.message}` };
    }),
  );
}

async function checkPool({ installation, setup }: Target, { name, kind, problem }: Pool): Promise<Finding> {
  if (!problem) return ok("its figures are fresh");
  if (kind === "pushed") return failed(problem, "Check that its monitor runs, and may update this pool.");
  if (!IDLE.test(problem)) return failed(problem, PROVIDER_MEND);

  const provider = setup.providers.get(name);
  if (!provider) return skipped(problem);
  if (!installation) return judge(await askDirectly(provider));

  // Only the chart's own can be reached from here as Berth would reach it.
  const url = new URL(provider.url);
  if (!url.hostname.startsWith(`${installation.name}-provider-`) || url.hostname.includes("."))
    return skipped(problem);
  const component = url.hostname.slice(`${installation.name}-`.length);
  return (await failureOf(installation, component)) ?? judge(await askInside(installation, component, url));
}

function judge(reply: Pick<Availability, "total" | "inUse"> | Failure): Finding {
  return "failure" in reply
    ? failed(reply.failure, PROVIDER_MEND)
    : ok(`its provider has ${reply.total}, with ${reply.inUse} in use`);
}

function askDirectly(provider: ProviderClientOptions): Promise<Availability | Failure> {
  const client = new ProviderClient(provider);
  return client.availability().finally(() => client.close());
}

async function askInside(installation: Installation, component: string, { pathname }: URL) {
  const { client, namespace, name } = installation;
  const { data } = await client.get<V1Secret>(`/api/v1/namespaces/${namespace}/secrets/${name}-${component}`);
  const { url, dispatcher, close } = await openTunnel(installation, component);
  try {
    const headers = { authorization: `Bearer ${atob(data?.token ?? "")}` };
    const path = `${pathname.replace(/\/+$/, "")}/availability`;
    const reply = await (await request(new URL(path, url), { dispatcher, headers })).body.json();
    return AvailabilityReply.safeParse(reply).data ?? { failure: ProblemBody.parse(reply).detail };
  } finally {
    await close();
  }
}
