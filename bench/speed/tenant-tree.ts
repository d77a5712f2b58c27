import { DAY } from "../../src/core/base/duration.ts";
import type { Amounts } from "../../src/core/model/amounts.ts";
import { onFlavor } from "../../src/core/model/flavors.ts";
import type { TenantSpec } from "../../src/engine/ports/settings.ts";
import { FLAVORS, GPU } from "./busy-cluster.ts";

export const TEAMS = 1000;

/** Four divisions of five departments, each with five labs of ten teams. Only the teams have namespaces. */
export function tenantTree(gpus: number): TenantSpec[] {
  const level = (
    name: string,
    count: number,
    parentOf: (index: number) => string | undefined,
    termsOf: (share: number, index: number) => Partial<TenantSpec>,
  ): TenantSpec[] =>
    Array.from({ length: count }, (_, i) => ({
      name: `${name}-${i}`,
      namespaces: count === TEAMS ? [`${name}-${i}`] : [],
      parent: parentOf(i),
      weight: 1,
      guaranteed: {},
      limit: {},
      ...termsOf(gpus / count, i),
    }));
  return [
    ...level(
      "division",
      4,
      () => undefined,
      (share) => ({ limit: onEachFlavor(1.5 * share) }),
    ),
    ...level(
      "department",
      20,
      (i) => `division-${i % 4}`,
      (share, i) => (i < 10 ? budgetFor(share) : {}),
    ),
    ...level(
      "lab",
      100,
      (i) => `department-${i % 20}`,
      () => ({}),
    ),
    ...level("team", TEAMS, (i) => `lab-${Math.floor(i / 10)}`, teamTerms),
  ];
}

/** A quarter of the teams each have limits, a guarantee, a budget and nothing. */
function teamTerms(share: number, index: number): Partial<TenantSpec> {
  const flavor = `model-${Math.floor(index / 4) % FLAVORS.length}`;
  const guaranteed = { [onFlavor(GPU, flavor)]: Math.ceil(share / 2) };
  return [{ limit: onEachFlavor(8 * share) }, { guaranteed }, budgetFor(share)][index % 4] ?? {};
}

function onEachFlavor(gpus: number): Amounts {
  return Object.fromEntries(
    FLAVORS.map(({ name }) => [onFlavor(GPU, name), Math.ceil(gpus / FLAVORS.length)]),
  );
}

/** Enough to have its share for the whole month. */
function budgetFor(share: number): Partial<TenantSpec> {
  return { budget: { per: "month", hours: { [GPU]: share * 30 * 24 } }, defaultTimeLimitMs: DAY };
}
