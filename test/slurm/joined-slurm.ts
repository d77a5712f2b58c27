import { existsSync } from "node:fs";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, onTestFailed } from "vitest";
import type { ClusterDetail, Job } from "../../src/hub/schemas.ts";
import { ADMIN, HubProcess } from "../hub/hub-process.ts";
import { Command } from "../support/command.ts";
import { waitFor } from "../support/wait-for.ts";
import { Slurm, USER } from "./slurm.ts";

/** The real sbatch, behind a gate at which a test can keep one call waiting. */
const GATED_SBATCH = `#!/bin/sh
if mv gate-set gate-reached 2>/dev/null; then
  script=$(cat)
  while [ -e gate-reached ]; do sleep 0.1; done
  printf '%s\\n' "$script" | /usr/bin/sbatch "$@"
else
  exec /usr/bin/sbatch "$@"
fi
`;

/** A hub and a Slurm with its agent, as the cluster `slurm`, for the tests of this file. */
export function useJoinedSlurm(...hubFlags: string[]): JoinedSlurm {
  const site = new JoinedSlurm();
  beforeAll(() => site.start(hubFlags));
  afterAll(() => site.stop());
  return site;
}

class JoinedSlurm {
  slurm!: Slurm;
  hub!: HubProcess;
  agent!: Command;

  async start(hubFlags: string[]): Promise<void> {
    this.slurm = await Slurm.start();
    const { dir } = this.slurm;
    this.hub = await HubProcess.start(`--data-dir=${dir}/hub`, ...hubFlags);
    await writeFile(join(dir, "secret"), await this.hub.addCluster("slurm"), { mode: 0o600 });
    await mkdir(join(dir, "bin"));
    await writeFile(join(dir, "bin", "sbatch"), GATED_SBATCH, { mode: 0o755 });
    this.startAgent();
    await this.agent.said(/serving the hub/);
    await this.report(({ status }) => status === "ready");
  }

  async stop(): Promise<void> {
    await Promise.all([this.agent?.kill(), this.hub?.kill()]);
    await this.slurm?.stop();
  }

  startAgent(): void {
    this.agent = this.command();
  }

  /** Later flags outrank the usual ones. */
  command(...flags: string[]): Command {
    const { dir, work, env } = this.slurm;
    const hub = [`--hub=${this.hub.url}`, "--name=slurm", `--secret-file=${dir}/secret`, "--report-every=1s"];
    const slurm = [
      `--user=${USER}`,
      `--work-dir=${work}`,
      `--data-dir=${dir}/agent`,
      "--partitions=main,gpu",
    ];
    return new Command(["agent", "--slurm", "--namespaces=default", ...hub, ...slurm, ...flags], {
      ...env,
      PATH: `${dir}/bin:${process.env.PATH}`,
      BERTH_TOKEN: "not-for-jobs",
    });
  }

  /** Each time that it runs, it adds its Slurm id to the file that has the hub's id for a name. */
  submit(script: string, more: object = {}, directives = ""): Promise<Job> {
    const payload = `#!/bin/sh\n${directives}\necho $SLURM_JOB_ID >> $SLURM_JOB_NAME\n${script}\n`;
    return this.hub.submit({ payload, ...more });
  }

  runsOf({ id }: Job): Promise<string[]> {
    return this.slurm.lines(id);
  }

  report(until: (cluster: ClusterDetail) => unknown): Promise<ClusterDetail> {
    return waitFor("a report", () => this.hub.must<ClusterDetail>(ADMIN, "GET clusters/slurm"), { until });
  }

  /** Submits a job, and resolves once its sbatch waits at the gate. */
  async submitToGate(): Promise<{ job: Job; open(): Promise<void> }> {
    const [set, reached] = [join(this.slurm.work, "gate-set"), join(this.slurm.work, "gate-reached")];
    await writeFile(set, "");
    const job = await this.submit("true");
    await waitFor("sbatch to be called", () => existsSync(reached));
    return { job, open: () => rm(reached) };
  }

  showLogOnFailure(): void {
    onTestFailed(() => console.error(this.agent.output));
  }
}
