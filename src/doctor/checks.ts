import { causeOf } from "../core/base/errors.ts";
import { checkCertificates } from "./certificates.ts";
import { checkCluster } from "./cluster.ts";
import { checkDevices } from "./devices.ts";
import { type Finding, skipped } from "./finding.ts";
import { checkProviders } from "./providers.ts";
import { checkRbac } from "./rbac.ts";
import { checkDatabase, checkScheduler } from "./services.ts";
import { checkSiteKinds } from "./site-kinds.ts";
import type { Target } from "./target.ts";
import { checkWebhook } from "./webhook.ts";

export type Entry = { readonly check: string } & Finding;

/** Each depends on those above it, so the first failure is the one to mend. */
const CHECKS: Record<string, (target: Target) => Promise<Finding | Finding[]>> = {
  cluster: checkCluster,
  kinds: checkSiteKinds,
  rbac: checkRbac,
  certificates: checkCertificates,
  database: checkDatabase,
  scheduler: checkScheduler,
  webhook: checkWebhook,
  providers: checkProviders,
  devices: checkDevices,
};

/** Changes nothing. A check that cannot be made, as when the user may not look, is skipped with the cause. */
export async function runChecks(target: Target): Promise<Entry[]> {
  const entries = Object.entries(CHECKS).map(async ([check, run]) => {
    const found = await run(target).catch((error) => skipped(causeOf(error)));
    return [found].flat().map((finding) => ({ check, ...finding }));
  });
  return (await Promise.all(entries)).flat();
}
