// A question as it is typed. The server judges the values, so there is one set of rules.

export interface RoleDraft {
  readonly key: number;
  readonly count: string;
  /** Of one pod, for the resources that have a field. */
  readonly requests: Readonly<Record<string, string>>;
  /** More requests, as `name=quantity, …`. */
  readonly other: string;
}

export type ShapeDraft = readonly RoleDraft[];

export interface Draft {
  readonly namespace: string;
  readonly timeLimit: string;
  readonly shapes: readonly ShapeDraft[];
}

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

export function shapeLabel(index: number): string {
  return `Shape ${index + 1}`;
}

/** Where a role is in the request. The names of its fields begin with it. */
export function rolePath(shape: number, role: number): string {
  return `shapes/${shape}/roles/${role}`;
}
