import { MINUTE } from "../../core/base/duration.ts";
import { Random } from "../random.ts";
import type { World } from "../world.ts";
import type { Audit } from "./checkers/audit.ts";
import type { Odds } from "./unreliable.ts";

const EXCLUSION_MS = MINUTE;

/**
 * Has webhooks refuse bindings, the prologue object, and pods fail to start. Each draw depends only on what is tried
 * and when, so that two plays of one seed meet the same mishaps for as long as Berth decides the same.
 */
export function arrangeMishaps(
  { cluster, outside, clock }: World,
  { evidence: { witness, lagMs }, starvation }: Audit,
  seed: number,
  odds: Odds,
  count: (name: string) => void,
): void {
  // A pod that is made again at the same instant would otherwise fail for ever.
  const struck = new Set<string>();
  const draw = (fault: "refusal" | "mishap", key: string): Random | undefined => {
    const name = `${fault} ${key} ${clock.now()}`;
    const random = odds[fault] > 0 && !struck.has(name) ? Random.keyed(seed, name) : undefined;
    if (!random?.chance(odds[fault])) return undefined;
    if (fault === "mishap") struck.add(name);
    return random;
  };

  cluster.admit = ({ name }, node) => {
    if (!draw("refusal", `${name} ${node}`)) return undefined;
    count("binding refused");
    return "refused by a webhook";
  };

  cluster.kubelet = ({ uid, name, node = "" }) => {
    const kind = draw("mishap", `${name} ${node}`)?.pick([
      "rejected",
      "requeue",
      "bad-node",
      "stalls",
    ] as const);
    if (kind) count(`pod ${kind}`);
    if (kind === "bad-node") witness.pods.get(uid)?.run.badNodes.add(node);
    return kind === undefined || kind === "stalls" ? kind : { kind, cause: "failed" };
  };

  outside.check = ({ group, pods }) => {
    const random = draw("refusal", group);
    if (!random) return undefined;
    count("prologue objected");
    if (random.chance(0.3)) return { failure: "unhealthy", exclude: [] };
    const node = random.pick(pods.map((pod) => pod.node).sort());
    const until = clock.now() + lagMs + EXCLUSION_MS;
    witness.node(node).changedAt = until;
    starvation.disturb(until);
    return { failure: "unhealthy", exclude: [{ node, forMs: EXCLUSION_MS }] };
  };
}
