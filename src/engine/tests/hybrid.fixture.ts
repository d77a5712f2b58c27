import { DEFAULT_SETTINGS } from "../ports/settings.ts";
import { cpus, nodes, Stage, times } from "./stage.fixture.ts";

export const whole = cpus(4);
const cluster = (count) => nodes(count, { cpu: 4 });
export const limits = (some) => ({ standby: { ...DEFAULT_SETTINGS.standby, share: 1, ...some } });
export const task = (position, id = "t1") => ({
  id,
  state: "queued",
  position,
  resultUri: `s3://results/${id}`,
});
export const ended = (state, id = "t1") => ({ id, state });

export class Hybrid extends Stage {
  constructor(count, options = {}) {
    super(cluster(count), { ...limits({}), ...options });
  }

  /** An Indexed Job: a producer and some consumers. */
  gang(name, consumers, shared = {}, options = {}) {
    return this.job(name, times(1 + consumers, whole), { runs: "10m", limit: "15m", shared, ...options });
  }

  async tell(run, tasks, rest = {}, uid = run.pods.get(0)) {
    const reply = this.scheduler.report(uid, { tasks, settled: true, signalled: false, ...rest });
    await this.pass();
    return reply;
  }

  /** Reports a release that many minutes off, and again each minute until `forMinutes` have passed. */
  async countDown(run, minutes, forMinutes) {
    for (let passed = 0; passed < forMinutes; passed++) {
      await this.tell(run, [task(9)], { estimateSeconds: 60 * minutes(passed) });
      await this.pass("1m");
    }
  }

  async exit(run, exited) {
    this.cluster.update(run.pods.get(0), { exited });
    await this.pass();
  }

  async finish(run, phase, index = 0) {
    this.cluster.finish(run.pods.get(index), phase);
    await this.pass();
  }

  live(run, index) {
    return this.cluster.pods.get(run.pods.get(index));
  }
}
