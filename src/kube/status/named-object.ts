/** An object, as an event or an owner reference names it. */
export interface NamedObject {
  readonly apiVersion: string;
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
  readonly uid: string;
}

/** Finds the workloads that stand in for a group's pods while it has none. */
export interface WorkloadDirectory {
  workloadWith(uid: string): NamedObject | undefined;
}
