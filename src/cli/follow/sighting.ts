import type { GroupDetail } from "../../api/schemas.ts";
import type { Outcome } from "../../engine/ports/records.ts";
import type { KubeJob } from "./user-cluster.ts";

/** A run, as it was at one look. */
export interface Sighting {
  /** Missing until Berth has seen the run. */
  readonly group: GroupDetail | undefined;
  /** Set if the run goes by the name of a Job that the user can read. */
  readonly job: KubeJob | undefined;
  /** Set once the run is over. */
  readonly outcome: Outcome | undefined;
}
