// A shape as it is typed. The server judges the values, so there is one set of rules.

export interface RoleDraft {
  readonly key: number;
  readonly count: string;
  /** Of one pod, by resource. */
  readonly requests: Readonly<Record<string, string>>;
  /** More requests, as `name=quantity, …`. */
  readonly other: string;
}

export type ShapeDraft = readonly RoleDraft[];

export const OTHER_PATTERN = String.raw`\s*([^=,\s]+=[^=,\s]+[,\s]*)*`;

let lastKey = 0;

export function newRole(): RoleDraft {
  return { key: ++lastKey, count: "1", requests: { cpu: "1", memory: "1Gi" }, other: "" };
}

/** The usual alternative: the same total, in half as many pods. What cannot be halved is copied. */
export function alternativeTo(shape: ShapeDraft): ShapeDraft {
  return shape.map((role) => {
    const half = Number(role.count) / 2;
    if (!Number.isInteger(half) || role.other) return { ...role, key: ++lastKey };
    const doubled = Object.entries(role.requests).map(([resource, quantity]) => [
      resource,
      quantity.replace(/^\s*\d*\.?\d+/, (number) => `${Number(number) * 2}`),
    ]);
    return { key: ++lastKey, count: `${half}`, requests: Object.fromEntries(doubled), other: "" };
  });
}

export function shapeName(index: number): string {
  return `shape-${index + 1}`;
}

/** The server points at a fault by its path in the request, which counts from 0 where the form counts from 1. */
export function inFormWords(detail: string): string {
  return detail.replace(
    /shapes\/(\d+)\/roles(?:\/\d+\/(?:requests\/)?)?/g,
    (path, index) => `${shapeName(Number(index))}${path.endsWith("/") ? ", " : ""}`,
  );
}

export function toShapes(shapes: readonly ShapeDraft[]): object[] {
  return shapes.map((roles, index) => ({
    name: shapeName(index),
    roles: roles.map(({ count, requests, other }) => {
      const more = other.split(/[,\s]+/).map((pair) => pair.split("="));
      const all = [...Object.entries(requests), ...more].map(([name, quantity]) => [name, quantity?.trim()]);
      return { count: Number(count), requests: Object.fromEntries(all.filter(([, quantity]) => quantity)) };
    }),
  }));
}
