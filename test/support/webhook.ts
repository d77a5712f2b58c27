import type { V1Pod } from "@kubernetes/client-node";
import { freePort } from "../../src/sandbox/free-port.ts";
import { pod } from "./manifests.ts";
import { PODS, type Site } from "./site.ts";
import { waitFor } from "./wait-for.ts";

export const SHARED = { "berth.dev/coordination": "shared" };

/** A probe's token belongs to it. The tests run no controller that would make it. */
export const DEFAULT_ACCOUNT = { apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "default" } };

/** The `webhook` of a config. */
export async function localWebhook(): Promise<{ listen: string; url: string; image: string }> {
  const listen = `127.0.0.1:${await freePort()}`;
  return { listen, url: `https://${listen}`, image: "berth:test" };
}

/** The pod as the API server would store it. */
export function dryRun(site: Site, manifest: V1Pod): Promise<V1Pod> {
  return site.client.post(`${PODS}?dryRun=All`, manifest);
}

/** Waits until the API server consults the webhook, which is a moment after it is registered; or until it does not. */
export function admitting(site: Site, wanted = true): Promise<V1Pod> {
  return waitFor(
    `the webhook to be consulted: ${wanted}`,
    () => dryRun(site, pod("trial", { annotations: SHARED })),
    {
      until: ({ spec }) => Boolean(spec!.schedulingGates) === wanted,
    },
  );
}
