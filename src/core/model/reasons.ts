/** Each reason for which a group waits, and whether more nodes would help. */
export const MORE_NODES_HELP = {
  WaitingForPods: false,
  InvalidGroup: false,
  SchedulingGated: false,
  Unsupported: false,
  VolumeNotReady: false,
  DevicesNotReady: false,
  NoSuchPool: false,
  WaitingForPool: false,
  NotAdmitted: false,
  WaitingForTask: false,
  WaitingForStandby: false,
  WaitingForHold: false,
  WaitingForDependency: false,
  NotBefore: false,
  OverQuota: false,
  OverBudget: false,
  Suspended: false,
  BackingOff: false,
  InLine: false,
  Preempting: false,
  Resources: true,
  Reserved: true,
  PlacementRules: true,
  PermanentPods: true,
  NeverFits: true,
} as const;

export type Reason = keyof typeof MORE_NODES_HELP;

export interface Wait {
  readonly reason: Reason;
  readonly message: string;
  readonly moreNodesHelp: boolean;
}

export function waitFor(reason: Reason, message: string): Wait {
  return { reason, message, moreNodesHelp: MORE_NODES_HELP[reason] };
}
