import type { V1Toleration } from "@kubernetes/client-node";
import { type Amounts, formatAmount, isDevice } from "../../core/model/amounts.ts";
import { LABEL_KEY } from "../../kube/marks/mark-values.ts";
import { splitRequests } from "../../kube/marks/pool-marks.ts";
import {
  isQuantity,
  QUANTITY_RULE,
  RESOURCE_NAME,
  RESOURCE_RULE,
  readMillis,
  toAmounts,
} from "../../kube/objects/quantity.ts";
import type { StatedShape } from "../../kube/pods/shape.ts";
import { MOST_PODS_IN_SHAPE, MOST_SHAPES, splitsDevice } from "../../kube/shapes/schema.ts";

const MEBIBYTE = 2 ** 20;
const TAINT = /^([^=:]+)(?:=([\w.-]*))?(?::(NoSchedule|PreferNoSchedule|NoExecute))?$/;

/** Reads `1xcpu=2+4xnvidia.com/gpu=8,memory=64Gi`, which is also its name. */
export function parseShape(text: string): StatedShape {
  const roles = text.split("+").map((role) => {
    const [, count, requests] = /^\s*([1-9]\d*)\s*[x×]\s*(.+)$/.exec(role) ?? [];
    if (!requests)
      throw new Error(`"${text}" is not a shape: write COUNTxREQUESTS, such as 8xcpu=4,memory=16Gi`);
    return { count: Number(count), requests: parseRequests(requests) };
  });
  return { name: text, roles };
}

/** The even splits of a total, with the fewest pods first. Devices stay whole, or else cores do. */
export function splitTotal(text: string): StatedShape[] {
  const { ofNode, ofPools } = splitRequests(toAmounts(readMillis(parseRequests(text)), "request"));
  const devices = Object.entries(ofNode).flatMap(([name, count]) =>
    isDevice(name) && count > 0 ? count : [],
  );
  const wholes = devices.length > 0 ? devices : [Math.ceil((ofNode.cpu ?? 0) / 1000)];
  if (wholes[0] === 0)
    throw new Error(`--total ${text} has no cpu and no device, such as nvidia.com/gpu, to split by`);
  const counts = Array.from({ length: MOST_PODS_IN_SHAPE }, (_, i) => i + 1);
  return counts
    .filter((count) => wholes.every((whole) => whole % count === 0))
    .slice(-MOST_SHAPES)
    .map((count) => {
      const requests = shareOf(ofNode, count);
      const name = `${count}x${Object.entries(requests).map((entry) => entry.join("="))}`;
      return { name, roles: [{ count, requests }], groupResources: ofPools };
    });
}

/** Rounded up, and bytes to whole mebibytes. */
function shareOf(total: Amounts, pods: number): Record<string, string> {
  const shares = Object.entries(total).map(([resource, amount]) => {
    const step = resource === "cpu" || isDevice(resource) || amount % pods === 0 ? 1 : MEBIBYTE;
    return [resource, formatAmount(resource, Math.ceil(amount / pods / step) * step)];
  });
  return Object.fromEntries(shares);
}

/** Reads a taint as kubectl writes it, `key=value:Effect`. A part that is left out matches any. */
export function parseToleration(text: string): V1Toleration {
  const [, key = "", value, effect] = TAINT.exec(text) ?? [];
  if (!LABEL_KEY.test(key))
    throw new Error(`"${text}" is not a taint: write KEY, or in full such as spot=true:NoSchedule`);
  return { key, operator: value === undefined ? "Exists" : "Equal", value, effect };
}

/** Reads `a=1,b=2`. */
export function parsePairs(text: string): Record<string, string> {
  const pairs = new Map<string, string>();
  for (const pair of text.split(",")) {
    const [, key, value = ""] = /^\s*([^\s=!]+)\s*=\s*([^\s=]*)\s*$/.exec(pair) ?? [];
    if (!key) throw new Error(`"${pair}" in "${text}" is not of the form NAME=VALUE`);
    if (pairs.has(key)) throw new Error(`"${text}" names ${key} twice`);
    pairs.set(key, value);
  }
  return Object.fromEntries(pairs);
}

function parseRequests(text: string): Record<string, string> {
  const requests = parsePairs(text);
  for (const [resource, quantity] of Object.entries(requests)) {
    if (!RESOURCE_NAME.test(resource)) throw new Error(`"${resource}" is not ${RESOURCE_RULE}`);
    if (!isQuantity(quantity)) throw new Error(`${resource} is "${quantity}", but must be ${QUANTITY_RULE}`);
    if (splitsDevice([resource, quantity]))
      throw new Error(`${resource} is "${quantity}", but must be a whole number`);
  }
  return requests;
}
