import { groupBy, largest, sum } from "../../core/base/collections.ts";
import type { StatedRole } from "../pods/shape.ts";
import type { Counts } from "./counts.ts";
import type { Part } from "./parts.ts";
import { roleOf } from "./role.ts";

/** How many spares a gang starts with. Tasks have none, and a shared gang asks for its own once it runs. */
export function sparesOf(parts: readonly Part[]): number {
  const without = parts.every(({ set }) => set.waves) || parts.some((it) => it.isArray || it.marks.shared);
  return without ? 0 : (largest(parts, ({ marks }) => marks.spares) ?? 0);
}

/** As in the scheduler, a spare is like the pods that the gang has the most of, but in no slice and with no pool or volume. */
export function spareRoleOf(counts: Counts, spares: number): StatedRole[] {
  const alike = [...groupBy(counts, ([{ pod }]) => pod.role.key).values()];
  const podsIn = (some: (typeof alike)[number]): number => sum(some, ([, count]) => count);
  const [most] = alike.sort((a, b) => podsIn(b) - podsIn(a));
  if (!most || spares === 0) return [];
  const [[part]] = most;
  const bare = { ...part, pod: { ...part.pod, rank: undefined }, marks: { ...part.marks, pools: undefined } };
  return [{ ...roleOf(bare, spares), volumeClaims: undefined }];
}
