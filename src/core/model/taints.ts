export interface Taint {
  readonly key: string;
  readonly value: string;
  readonly effect: "NoSchedule" | "PreferNoSchedule" | "NoExecute";
}

/** A field that is left out matches any. */
export type Toleration = Partial<Taint>;

export function isTolerated(taint: Taint, tolerations: readonly Toleration[] = []): boolean {
  return tolerations.some(
    ({ key = taint.key, value = taint.value, effect = taint.effect }) =>
      key === taint.key && value === taint.value && effect === taint.effect,
  );
}
