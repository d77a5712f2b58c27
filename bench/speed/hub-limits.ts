import { TestHub } from "../../src/hub/dispatch/test-hub.fixture.ts";
import { largeCluster, WORST_CASES } from "../../src/hub/selection/worst-cases.fixture.ts";

/** The processor time of the first decision after a report, which also pays for reading that report. */
export async function* hubLimits(): AsyncGenerator<string> {
  for (const [name, make] of Object.entries({
    "513 pods for 5,000 busy nodes": largeCluster,
    ...WORST_CASES,
  })) {
    const { berth, shapes } = make();
    const hub = new TestHub({ only: { berth } });
    const before = process.cpuUsage();
    const job = hub.submit({ shapes });
    const { user, system } = process.cpuUsage(before);
    yield `${name}: ${Math.round((user + system) / 1000)} ms, ${hub.decision(job).algorithm} ${hub.verdicts(job).only}`;
  }
}
