import type { StatusUpdate } from "../hub/dispatch/life.ts";
import type { Document } from "../hub/records.ts";
import type { Delivery, Job } from "../hub/schemas.ts";
import type { WrittenReport } from "../hub/selection/report.ts";

/** All that the agent needs of its cluster. Any call may be repeated, and the agent may be killed during any. */
export interface Site {
  /** Rejects if the cluster will not let the agent work. */
  open(): Promise<void>;
  /** Rejects while the cluster can take no jobs, so that it goes quiet at the hub. */
  describe(): Promise<SiteState>;
  allows(job: Job): boolean;
  /** The runs that have not been released. The list may lag behind the cluster. */
  held(): Run[];
  /** Whatever has the job's name in the cluster now, which may be another job's run. */
  find(job: Job): Promise<Run | undefined>;
  /**
   * Rejects with a `Refusal` only if the job will never run here. After any other error it is tried again, so a
   * request that may yet arrive must not be able to run the job.
   * @param announce is to be awaited before a request that could. Unless that is refused, the job gets no other try
   */
  create(job: Delivery, announce: () => Promise<void>): Promise<Run>;
  /** Removes whatever a creation that did not finish has left. */
  cleanUp(job: Job): Promise<void>;
  /** Removes whatever requests that arrived late have left. */
  sweep?(): Promise<void>;
}

/** What a job became in its cluster, as it was last seen. */
export interface Run {
  /** The cluster's own, such as a UID. */
  readonly id: string;
  /** Unset if the hub did not send it. */
  readonly jobId: string | undefined;
  readonly status: StatusUpdate;
  cancel(): Promise<void>;
  /**
   * Works towards the status `withdrawn`, which says that it never started and now cannot. It waits for nothing, and is
   * called again until the status changes, or it returns why the run stays. A site that has this reports `withdraws`.
   */
  withdraw?(): Promise<string | undefined>;
  /** Lets the cluster forget it, once the hub has heard of its end. */
  release(): Promise<void>;
}

export interface SiteState extends Document {
  readonly berth: WrittenReport;
}

/** A job that is `declined` goes to another cluster. One that has `failed` is one that no cluster would take. */
export class Refusal extends Error {
  readonly state: "declined" | "failed";

  constructor(state: Refusal["state"], message: string) {
    super(message);
    this.state = state;
  }
}
