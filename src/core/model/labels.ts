export type Labels = Readonly<Record<string, string>>;

export interface Requirement {
  readonly key: string;
  readonly operator: "In" | "NotIn" | "Exists" | "DoesNotExist" | "Gt" | "Lt";
  readonly values: readonly string[];
}

/** Every requirement must hold, so an empty selector matches everything. */
export type Selector = readonly Requirement[];

export const MATCH_NOTHING: Selector = [{ key: "", operator: "In", values: [] }];

/** `constructor` is a valid label key, so a plain index will not do. */
export function labelOf(labels: Labels, key: string): string | undefined {
  return Object.hasOwn(labels, key) ? labels[key] : undefined;
}

export function selectorFor(labels: Labels): Selector {
  return Object.entries(labels).map(([key, value]) => ({ key, operator: "In", values: [value] }));
}

export function matches(selector: Selector, labels: Labels): boolean {
  for (const requirement of selector) {
    if (!satisfies(requirement, labelOf(labels, requirement.key))) return false;
  }
  return true;
}

export function satisfies({ operator, values }: Requirement, value: string | undefined): boolean {
  switch (operator) {
    case "In":
      return value !== undefined && values.includes(value);
    case "NotIn":
      return value === undefined || !values.includes(value);
    case "Exists":
      return value !== undefined;
    case "DoesNotExist":
      return value === undefined;
    case "Gt":
      return integer(value) > integer(values[0]);
    case "Lt":
      return integer(value) < integer(values[0]);
  }
}

function integer(text: string | undefined): bigint | number {
  return text !== undefined && /^[+-]?\d+$/.test(text) ? BigInt(text) : Number.NaN;
}
