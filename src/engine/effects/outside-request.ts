import type { Availability, Failure, Objection, Outside, Proposal } from "../ports/outside.ts";

/** A call to a provider or the prologue. Each runs by itself, so a slow provider holds up nobody else. */
export type OutsideRequest =
  | { readonly type: "poll"; readonly pool: string; readonly askedAt: number }
  | {
      readonly type: "lease";
      readonly pool: string;
      readonly id: string;
      readonly count: number;
      readonly group: string;
    }
  | { readonly type: "release"; readonly pool: string; readonly id: string }
  | { readonly type: "list"; readonly pool: string }
  | { readonly type: "prologue"; readonly groupId: number; readonly proposal: Proposal };

interface Replies {
  poll: Availability | Failure;
  lease: Awaited<ReturnType<Outside["lease"]>>;
  release: Failure | undefined;
  list: Awaited<ReturnType<Outside["leases"]>>;
  prologue: Objection | undefined;
}

/** A request together with its reply. */
export type OutsideReply<Type extends OutsideRequest["type"] = OutsideRequest["type"]> = {
  [T in Type]: Extract<OutsideRequest, { type: T }> & { readonly reply: Replies[T] };
}[Type];

export async function askOutside(outside: Outside, request: OutsideRequest): Promise<OutsideReply> {
  switch (request.type) {
    case "poll":
      return { ...request, reply: await outside.availability(request.pool) };
    case "lease":
      return {
        ...request,
        reply: await outside.lease(request.pool, request.id, request.count, request.group),
      };
    case "release":
      return { ...request, reply: await outside.release(request.pool, request.id) };
    case "list":
      return { ...request, reply: await outside.leases(request.pool) };
    case "prologue":
      return { ...request, reply: await outside.prologue(request.proposal) };
  }
}
