import { allowIf, type RuleMaker } from "./rule.ts";

/** Nodes that the gang's own pods have judged bad. */
export const bans: RuleMaker = ({ banned }) =>
  banned.length === 0
    ? undefined
    : {
        name: "banned",
        local: true,
        judge: () => (node) => allowIf(!banned.includes(node.name)),
        count() {},
      };
