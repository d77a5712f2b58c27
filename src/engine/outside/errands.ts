import type { Availability, Failure, Objection, Outside, Proposal } from "../ports/outside.ts";

/** A call to the world outside. Each runs by itself, so a slow provider holds up nobody else. */
export type Errand =
  | { readonly type: "poll"; readonly pool: string; readonly askedAt: number }
  | {
      readonly type: "lease";
      readonly pool: string;
      readonly id: string;
      readonly count: number;
      readonly group: string;
    }
  | { readonly type: "release"; readonly pool: string; readonly id: string }
  | { readonly type: "prologue"; readonly groupId: number; readonly proposal: Proposal };

interface Replies {
  poll: Availability | Failure;
  lease: Awaited<ReturnType<Outside["lease"]>>;
  release: Failure | undefined;
  prologue: Objection | undefined;
}

/** An errand that has come back. */
export type Answer<Type extends Errand["type"] = Errand["type"]> = {
  [T in Type]: Extract<Errand, { type: T }> & { readonly reply: Replies[T] };
}[Type];

export async function runErrand(outside: Outside, errand: Errand): Promise<Answer> {
  switch (errand.type) {
    case "poll":
      return { ...errand, reply: await outside.availability(errand.pool) };
    case "lease":
      return { ...errand, reply: await outside.lease(errand.pool, errand.id, errand.count, errand.group) };
    case "release":
      return { ...errand, reply: await outside.release(errand.pool, errand.id) };
    case "prologue":
      return { ...errand, reply: await outside.prologue(errand.proposal) };
  }
}
