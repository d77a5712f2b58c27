import { type ClaimAllocation, IMPLIED_CLAIM, MOST_USERS } from "../../core/model/devices.ts";
import type { Pod } from "../../core/model/specs.ts";
import type { ClaimWrite, WriteResult } from "../../engine/ports/cluster.ts";
import type { Lookup } from "../cache/catalog.ts";
import { ApiError, type KubeClient } from "../client/client.ts";
import { attempt, podPath } from "../client/writes.ts";
import type { KubePod } from "../objects/wire.ts";
import { allocationResult } from "./allocation-result.ts";
import { claimsPath, type KubeResourceClaim } from "./api.ts";
import { FINALIZER, type TranslatedClaim, translateClaim } from "./claim.ts";
import { type ImpliedClaim, impliedClaim, impliedManifest } from "./implied-claim.ts";

export interface TranslatedWrite extends ClaimWrite {
  readonly claim: TranslatedClaim | undefined;
}

interface Parts {
  readonly client: KubeClient;
  readonly lookup: Lookup;
  readonly node: string;
}

/** Each write lands only on the version that the one before it has left, so a fence stops all that follow. */
export async function allocateClaims(
  parts: Parts,
  pod: Pod,
  version: string,
  writes: readonly TranslatedWrite[],
): Promise<WriteResult> {
  const outcomes = await Promise.all(
    writes.map((write) =>
      attempt(
        write.claim && write.allocation.claim !== IMPLIED_CLAIM
          ? reserve(parts, write.claim, write.allocation, write.pods)
          : reserveImplied(parts, pod, version, write),
      ),
    ),
  );
  const first = (wanted: WriteResult["result"]): WriteResult | undefined =>
    outcomes.find(({ result }) => result === wanted);
  return first("refused") ?? first("unknown") ?? { result: "done" };
}

async function reserve(
  { client, lookup, node }: Parts,
  claim: TranslatedClaim,
  chosen: Pick<ClaimAllocation, "devices">,
  pods: ClaimWrite["pods"],
): Promise<void> {
  const { uid, name, finalizers, users } = claim;
  const added = pods.filter((pod) => !users.includes(pod.uid));
  const reservedFor = [
    ...claim.reservedFor,
    ...added.map((it) => ({ resource: "pods", name: it.name, uid: it.uid })),
  ];
  if (claim.deleting) throw refusal(`ResourceClaim ${name} is being deleted`);
  if (reservedFor.length > MOST_USERS)
    throw refusal(`ResourceClaim ${name} would have ${reservedFor.length} pods, and can have ${MOST_USERS}`);
  const allocation = claim.allocation ? undefined : allocationResult(claim.spec, chosen, node, lookup);
  if (typeof allocation === "string")
    throw refusal(`ResourceClaim ${name} cannot be allocated, as ${allocation}`);

  const path = `${claimsPath(claim.namespace)}/${name}`;
  let resourceVersion = claim.version;
  if (allocation && !finalizers.includes(FINALIZER)) {
    const metadata = { resourceVersion, finalizers: [...finalizers, FINALIZER] };
    resourceVersion = (await client.patch<KubeResourceClaim>(path, { metadata })).metadata.resourceVersion;
  }
  await client.patch(`${path}/status`, {
    metadata: { uid, resourceVersion },
    status: { allocation, reservedFor },
  });
}

/** The pod names its claim before that has devices, so a fence always finds a claim that has some. */
async function reserveImplied(
  parts: Parts,
  pod: Pod,
  version: string,
  { claim, allocation, pods }: TranslatedWrite,
): Promise<void> {
  const { client, lookup } = parts;
  const object = await client.get<KubePod>(podPath(pod));
  const implied = impliedClaim(object, allocation.devices, lookup);
  if (typeof implied === "string") throw refusal(`its ResourceClaim cannot be made, as ${implied}`);
  if (claim?.name === implied.name) return reserve(parts, claim, implied, pods);
  if (object.metadata.resourceVersion !== version) throw new Error("the pod has changed");

  const made = translateClaim(await make(client, object, implied), lookup);
  if (made.owner !== pod.uid) throw refusal(`ResourceClaim ${made.name} was not made for this pod`);
  if (made.allocation || made.deleting) throw new Error(`ResourceClaim ${made.name} has changed`);
  const { status } = await client.patch<KubePod>(`${podPath(pod)}/status`, {
    metadata: { resourceVersion: version },
    status: {
      extendedResourceClaimStatus: { resourceClaimName: made.name, requestMappings: implied.requestMappings },
    },
  });
  if (!status?.extendedResourceClaimStatus)
    throw refusal("a container can ask for a DeviceClass only with the feature gate DRAExtendedResource");
  await reserve(parts, made, implied, pods);
}

function make(client: KubeClient, pod: KubePod, implied: ImpliedClaim): Promise<KubeResourceClaim> {
  const path = claimsPath(pod.metadata.namespace);
  return client.post<KubeResourceClaim>(path, impliedManifest(pod, implied)).catch((error) => {
    if (!(error instanceof ApiError && error.reason === "AlreadyExists")) throw error;
    return client.get<KubeResourceClaim>(`${path}/${implied.name}`);
  });
}

/** As the API server would answer, if it checked this. */
function refusal(cause: string): ApiError {
  return new ApiError(422, cause);
}
