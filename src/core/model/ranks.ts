/** Each run of `size` indexes is a slice, whose pods share one value of a node label. */
export interface SliceLevel {
  readonly key: string;
  readonly size: number;
  /** The gang starts even if its slices cannot be kept together. */
  readonly soft?: boolean;
}

/** A pod's place in the order of its gang. Only a pod that asks for some topology has one. */
export interface Rank {
  /** Names the pods that are numbered together, which mostly are one pod set. */
  readonly sequence: string;
  /** A pod without one takes the lowest that is vacant, from `first` on. */
  readonly index?: number;
  readonly first?: number;
  /** Widest first. Each size divides the one before it. */
  readonly slices: readonly SliceLevel[];
  /** Its slice, where labels name that and its index has no say. */
  readonly slice?: string;
}

/** Names the pod's slice at one of its levels, once it has an index. */
export function sliceIdOf({ sequence, index = 0, slices, slice }: Rank, depth: number): string {
  return `${sequence}/${depth}/${slice ?? Math.floor(index / (slices[depth]?.size ?? Infinity))}`;
}

/** The same for a pod, the placeholder that stood in for it and the pod that replaces it. */
export function rankIdOf({ rank }: { readonly rank?: Rank }): string | undefined {
  return rank?.index === undefined ? undefined : `${rank.sequence}#${rank.index}`;
}

export function isSliced<P extends { readonly rank?: Rank }>(pod: P): pod is P & { readonly rank: Rank } {
  return pod.rank !== undefined && pod.rank.slices.length > 0;
}

/** As a user would say it. Levels with the same description are the same. */
export function describeSlices(slices: readonly SliceLevel[]): string {
  return slices.map(({ key, size, soft }) => `${size} ${soft ? "preferably " : ""}in one ${key}`).join(", ");
}
