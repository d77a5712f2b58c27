import { describeFaults } from "../../http/schema-faults.ts";
import { ClusterModel } from "./cluster-model.ts";
import { type CelMap, toCel } from "./expression.ts";
import { Report } from "./report.ts";

/** What a cluster last said of itself. Many are replaced before any job comes, so each form is made on demand. */
export class State {
  readonly document: Readonly<Record<string, unknown>>;
  readonly at: number;
  #report: Report | string | undefined;
  #cel: CelMap | undefined;

  constructor(document: Readonly<Record<string, unknown>>, at: number) {
    this.document = document;
    this.at = at;
  }

  /** Its `berth` key, or why that cannot be read. */
  get report(): Report | string {
    if (this.#report === undefined) {
      const { data, error } = Report.safeParse(this.document.berth ?? {});
      this.#report = data ?? describeFaults(error.issues.slice(0, 1), "berth").slice(0, 200);
    }
    return this.#report;
  }

  get cel(): CelMap {
    this.#cel ??= toCel(this.document);
    return this.#cel;
  }

  /** Nothing if it reports no nodes. */
  toModel(): ClusterModel | undefined {
    const { report } = this;
    return typeof report !== "string" && report.nodes ? new ClusterModel(report, this.at) : undefined;
  }
}
