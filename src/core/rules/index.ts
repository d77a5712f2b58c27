import { affinity } from "./affinity.ts";
import { antiAffinity } from "./anti-affinity.ts";
import { bans } from "./bans.ts";
import { exclusiveClaims, oneNodeVolumes } from "./claims.ts";
import { openClaims } from "./open-claims.ts";
import type { Rule, RuleMaker, Setting } from "./rule.ts";
import { attachLimits, locks } from "./same-node.ts";
import { spread } from "./spread.ts";

const MAKERS: readonly RuleMaker[] = [
  bans,
  locks,
  exclusiveClaims,
  oneNodeVolumes,
  attachLimits,
  openClaims,
  spread,
  affinity,
  antiAffinity,
];

/** The pod rules that bear on a gang. */
export function rulesFor(setting: Setting): Rule[] {
  return MAKERS.flatMap((make) => make(setting) ?? []);
}
