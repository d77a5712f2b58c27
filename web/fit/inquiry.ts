import { type Faults, InputError } from "../data/request.ts";
import { amountsText, resourceLabel } from "../ui/resources.ts";
import { type Draft, type RoleDraft, rolePath, shapeLabel } from "./draft.ts";

/** The server takes 253 characters, and a number may be added. */
const LONGEST_NAME = 240;

interface Role {
  readonly count: number;
  readonly requests: Readonly<Record<string, string>>;
}

/** The body of a query or a hold. Throws an `InputError` rather than leave out anything that was typed. */
export function inquiryOf({ namespace, timeLimit, shapes }: Draft): object {
  const all = shapes.map((roles, s) => roles.map((role, r) => roleOf(role, `${rolePath(s, r)}/other`)));
  const names = all.map(nameOf);
  return {
    namespace: namespace.trim(),
    timeLimit: timeLimit.trim() || undefined,
    shapes: all.map((roles, index) => {
      const name = names[index]!;
      return { name: names.indexOf(name) < index ? `${name} (${index + 1})` : name, roles };
    }),
  };
}

function roleOf({ count, requests, other }: RoleDraft, field: string): Role {
  const typed = Object.entries(requests).map(([resource, quantity]) => [resource, quantity.trim()] as const);
  const own = new Map(typed.filter(([, quantity]) => quantity));
  const more = new Map<string, string>();
  const fault = (words: string): Error => new InputError({ [field]: words });
  for (const pair of other.split(/[,\s]+/).filter(Boolean)) {
    const [, resource, quantity] = /^([^=]+)=([^=]+)$/.exec(pair) ?? [];
    if (!resource || !quantity) throw fault("must be written as name=quantity, with commas between");
    if (own.has(resource))
      throw fault(`must not name ${resource}, as “${resourceLabel(resource)} each” gives it`);
    if (more.has(resource)) throw fault(`must not name ${resource} twice`);
    more.set(resource, quantity);
  }
  return { count: Number(count), requests: Object.fromEntries([...own, ...more]) };
}

/** A hold is listed under this, so it says what is held: `2 × 8 GPU · 1 CPU · 1 GiB`. */
function nameOf(roles: readonly Role[]): string {
  const parts = roles.map(({ count, requests }) => `${count} × ${amountsText(requests) || "pod"}`);
  return parts.join(" + ").replace(/\s/g, " ").slice(0, LONGEST_NAME);
}

/** Moves each of the server's faults that has no field to the one it was typed in, or else names its shape. */
export function inFormTerms(faults: Faults, { shapes }: Draft): Faults {
  const placed = Object.entries(faults).map(([path, words]) => {
    const [, s, r, resource] = /^shapes\/(\d+)\/roles\/(\d+)\/requests\/(.+)/.exec(path) ?? [];
    if (resource && !shapes[Number(s)]![Number(r)]!.requests[resource]?.trim())
      return [`${rolePath(Number(s), Number(r))}/other`, `has ${resource}, which ${words}`];
    const [whole, index] = /^shapes(?:\/(\d+)\/(?:name|roles(?:\/\d+\/requests)?))?$/.exec(path) ?? [];
    return [path, whole ? `${index ? shapeLabel(Number(index)) : "The shapes"} ${words}` : words];
  });
  return Object.fromEntries(placed);
}
