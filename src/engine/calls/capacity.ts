import { SECOND } from "../../core/base/duration.ts";
import type { Steps } from "../../core/base/steps.ts";
import type { Capacity, Shape } from "../ports/capacity.ts";
import { viewOfHold } from "../reservations/holds.ts";
import type { State } from "../state/state.ts";
import { fitsOf } from "./fit.ts";
import { grant, release, renew } from "./holds.ts";
import { nodesOf, planOf, usageByFlavorOf, usageOf } from "./plan.ts";
import { liveUseOf } from "./unbilled.ts";

/** How long an answer waits for a provider that nobody has asked lately, and how often it looks. */
const PROVIDER_WAIT_MS = 3 * SECOND;
const LOOK_MS = 50;

interface Engine {
  call<T>(act: (state: State) => T): Promise<T>;
  callInSteps<T>(act: (state: State) => Steps<T>): Promise<T>;
  sleep(ms: number): Promise<void>;
}

/** Puts clients' questions to the engine. It answers one at a time, which is what makes a hold atomic. */
export function capacityCalls({ call, callInSteps, sleep }: Engine): Capacity {
  const informed = async <T>(shapes: readonly Shape[], act: (state: State) => T): Promise<T> => {
    const types = shapes.flatMap(({ pools }) => Object.keys(pools));
    for (let waitedMs = 0; types.length > 0 && waitedMs < PROVIDER_WAIT_MS; waitedMs += LOOK_MS) {
      if (await call(({ pools, now }) => pools.inquire(types, now))) break;
      await sleep(LOOK_MS);
    }
    return call(act);
  };
  return {
    usage: () => callInSteps(usageOf),
    usageByFlavor: () => callInSteps(usageByFlavorOf),
    nodes: () => call(nodesOf),
    liveUse: () => call(liveUseOf),
    plan: () => callInSteps(planOf),
    query: (inquiry) => informed(inquiry.shapes, (state) => fitsOf(state, inquiry)),
    hold: (request) => informed(request.shapes, (state) => grant(state, request)),
    renew: (id, ttlMs) => call((state) => renew(state, id, ttlMs)),
    release: (id) => call((state) => release(state, id)),
    holds: () => call(({ holds }) => holds.all().map(viewOfHold)),
  };
}
