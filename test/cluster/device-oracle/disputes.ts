import type { Answer } from "./ask.ts";
import { isFeasible } from "./exhaust.ts";
import { alternativesOf, type Pair, requestsOf } from "./generate.ts";
import { type Allocation, breachesOf, devicesOf, selects, shareOf, tolerates } from "./judge.ts";

// Where the two disagree, the one that says yes has an allocation to show, and the judge decides. What is left is
// to say why kube-scheduler 1.34.1 has erred, from its source, so that a dispute of a new kind fails the test.

/** What its allocations are known to break. */
const KNOWN_BREACHES = [
  // It compares the attributes' addresses, and remembers only one device for each request.
  "distinctAttribute does not hold",
  // It gives one request several shares of the same device, which 1.36 no longer does.
  "a request has one device twice",
  // It leaves out a shareable device that is too full, and serves a later alternative with the first one's devices.
  "a request for all lacks a device that matches",
];

/** Why it misses an allocation, each with what a pair must have for that. */
const KNOWN_MISSES: Record<string, (pair: Pair, refusal: string, found: Allocation[]) => boolean> = {
  "it gives up when a constraint rules out a request for all": (_pair, refusal) =>
    refusal.includes("because a claim constraint would not be satisfied"),
  "it serves a later alternative for all as if it were the first": (pair, _refusal, found) =>
    pair.claims.some(({ spec }, i) =>
      spec.devices
        .requests!.flatMap((request) => alternativesOf(request).slice(1))
        .some(({ name, count }) => !count && found[i]!.devices!.results!.some((it) => it.request === name)),
    ),
  "it counts admin access against counters, capacities or the pod's other claims": (pair) =>
    requestsOf(pair).some(
      (request) =>
        request.adminAccess &&
        devicesOf(pair).some(
          (it) =>
            selects(request, it) &&
            (it.device.consumesCounters || it.device.allowMultipleAllocations || pair.claims.length > 1),
        ),
    ),
  "it keeps the counters of a partition that a taint or a constraint has ruled out": (pair) =>
    requestsOf(pair).some((request) =>
      devicesOf(pair).some(
        (it) =>
          it.device.consumesCounters &&
          selects(request, it) &&
          (!tolerates(pair, request, it) ||
            pair.claims.some(({ spec }) => spec.devices.constraints!.length > 0)),
      ),
    ),
  "it checks the capacity of another device in the slice": (pair) =>
    requestsOf(pair).some((request) =>
      devicesOf(pair).some(
        (it) =>
          selects(request, it) &&
          it.spec
            .devices!.slice(0, request.count)
            .some(
              (device) =>
                device.allowMultipleAllocations || shareOf(request, { ...it, device }) === undefined,
            ),
      ),
    ),
};

/** Nothing if the dispute is of no known kind. */
export function explain(pair: Pair, berth: Answer, kube: Answer): string | undefined {
  const failing = requestsOf(pair).some((request) =>
    devicesOf(pair).some((it) => selects(request, it) === undefined),
  );
  if (typeof kube === "string" && typeof berth !== "string") {
    if (failing && kube.includes("CEL runtime error"))
      return "only kube-scheduler has met a selector's error";
    const cause = Object.keys(KNOWN_MISSES).find((name) => KNOWN_MISSES[name]!(pair, kube, berth));
    return cause && `kube-scheduler misses a valid allocation: ${cause}`;
  }
  if (isFeasible(pair)) return failing ? "only Berth has met a selector's error" : undefined;
  const breach = KNOWN_BREACHES.find((known) => breachesOf(pair, kube as Allocation[]).includes(known));
  return breach && `kube-scheduler allocates where nothing is valid: ${breach}`;
}
