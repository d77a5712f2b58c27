import type { IncomingHttpHeaders } from "node:http";
import type { Debts } from "../dispatch/debts.ts";
import type { Dispatcher } from "../dispatch/dispatcher.ts";
import type { Hub } from "../hub.ts";
import { MOST } from "../limits.ts";

interface Request {
  readonly headers: IncomingHttpHeaders;
  readonly params: unknown;
  readonly body: unknown;
  readonly socket: { readonly remoteAddress?: string };
}

/** Charges a step for each byte of a body, and turns away a caller that is over its share of the hub's work. */
export function shareOf<Caller>(
  hub: Hub,
  debtsOf: (dispatcher: Dispatcher) => Debts<Caller>,
  callerOf: (request: Request) => Caller,
) {
  const admit = (request: Request, bytes: number): void => {
    const debts = debtsOf(hub.dispatcher);
    debts.refuseIfOver(callerOf(request), hub.now);
    debts.charge(callerOf(request), bytes, hub.now);
  };
  return {
    /** A hook that deals with a large body before it is read, so that a faulty one counts too. */
    async beforeBody(request: Request): Promise<void> {
      const bytes = Number(request.headers["content-length"]);
      if (bytes > MOST.freeSteps && bytes <= MOST.stateBytes + MOST.bodyBytes) admit(request, bytes);
    },
    /** For a request that brings a state or a job, whatever its size. */
    afterBody(request: Request): void {
      const stated = request.headers["content-length"];
      if (stated === undefined) admit(request, JSON.stringify(request.body).length);
      else if (Number(stated) <= MOST.freeSteps) admit(request, 0);
    },
  };
}
