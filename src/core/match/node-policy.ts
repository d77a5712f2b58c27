/** Chooses among the nodes that the rules allow and like equally. The cheapest wins. */
export interface NodePolicy {
  /** It is told what a pod would waste, where pods can have parts of devices. */
  readonly frugal?: boolean;
  /**
   * @param fullness from 0 to 1: how much of the node would be in use, of what the pod requests
   * @param idleDevices how many kinds of device the node has that the pod does not request
   * @param awkward the pod would take room that the plan has better uses for
   * @param waste how many devices the pod would put beyond the use of the usual work
   */
  cost(fullness: number, idleDevices: number, awkward: boolean, waste?: number): number;
}

/** Every policy's cost stays below this, so that any soft rule outweighs it. */
export const POLICY_RANGE = 100;

/** Beside waste, fullness only breaks ties. */
const TIE = 1e-4;

export const NODE_POLICIES = {
  pack: {
    frugal: true,
    cost: (fullness, idleDevices, awkward, waste) => {
      const tiers = 4 * Math.min(idleDevices, 20) + (awkward ? 2 : 0);
      if (waste === undefined) return tiers + 1 - fullness;
      // However large, waste stays between 0 and 1.
      return tiers + (1 + waste / (1 + Math.abs(waste))) / 2 + TIE * (1 - fullness);
    },
  },
  spread: {
    cost: (fullness, _idleDevices, awkward) => (awkward ? 2 : 0) + fullness,
  },
} as const satisfies Record<string, NodePolicy>;
