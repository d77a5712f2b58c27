/** Chooses among the nodes that the rules allow and like equally. The cheapest wins. */
export interface NodePolicy {
  /**
   * @param fullness from 0 to 1: how much of the node would be in use, of what the pod requests
   * @param idleDevices how many kinds of device the node has that the pod does not request
   * @param awkward the pod would take room that the plan has better uses for
   */
  cost(fullness: number, idleDevices: number, awkward: boolean): number;
}

/** Every policy's cost stays below this, so that any soft rule outweighs it. */
export const POLICY_RANGE = 100;

export const NODE_POLICIES = {
  pack: {
    cost: (fullness, idleDevices, awkward) =>
      4 * Math.min(idleDevices, 20) + (awkward ? 2 : 0) + 1 - fullness,
  },
  spread: {
    cost: (fullness, _idleDevices, awkward) => (awkward ? 2 : 0) + fullness,
  },
} as const satisfies Record<string, NodePolicy>;
