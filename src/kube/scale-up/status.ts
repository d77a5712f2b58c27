export const SCALE_UP_STATES = ["not-needed", "wanted", "in-progress", "refused", "failed"] as const;
export const SCALE_UP_SOURCES = ["cluster-autoscaler", "karpenter", "provisioning-request"] as const;
