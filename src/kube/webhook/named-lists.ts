// A pod's lists of variables, volumes and containers. Doing either of these twice is doing it once.

type Named = { readonly name: string };

/** Adds those that the list lacks, in front, where the user's own variables can refer to them as `$(NAME)`. */
export function withDefaults<T extends Named>(list: readonly T[] | undefined, defaults: readonly T[]): T[] {
  return [...defaults.filter(({ name }) => !list?.some((own) => own.name === name)), ...(list ?? [])];
}

/** The same, but these replace what the list has under their names. */
export function withOverrides<T extends Named>(list: readonly T[] | undefined, overrides: readonly T[]): T[] {
  return withDefaults(list, overrides).map((own) => overrides.find(({ name }) => name === own.name) ?? own);
}
