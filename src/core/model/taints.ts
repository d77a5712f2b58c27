export interface Taint {
  readonly key: string;
  readonly value: string;
  readonly effect: "NoSchedule" | "PreferNoSchedule" | "NoExecute";
}

/** A field that is left out matches any. */
export interface Toleration extends Partial<Taint> {
  /** The taint's value must be a whole number that is greater than `value`, or less. */
  readonly operator?: "Gt" | "Lt";
}

export function isTolerated(taint: Taint, tolerations: readonly Toleration[] = []): boolean {
  return tolerations.some(
    ({ key = taint.key, value = taint.value, effect = taint.effect, operator }) =>
      key === taint.key &&
      effect === taint.effect &&
      (operator ? compares(taint.value, operator, value) : value === taint.value),
  );
}

/** Kubernetes compares only 64-bit integers that have no plus sign and no leading zero. */
export function isComparable(value: string): boolean {
  return /^(0|-?[1-9]\d{0,18})$/.test(value) && BigInt.asIntN(64, BigInt(value)) === BigInt(value);
}

function compares(value: string, operator: "Gt" | "Lt", bound: string): boolean {
  if (!isComparable(value) || !isComparable(bound)) return false;
  return operator === "Gt" ? BigInt(value) > BigInt(bound) : BigInt(value) < BigInt(bound);
}
