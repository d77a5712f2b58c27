import { existsSync } from "node:fs";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, onTestFailed } from "vitest";
import type { ClusterDetail, Job } from "../../src/hub/schemas.ts";
import { ADMIN, HubProcess } from "../hub/hub-process.ts";
import { Command } from "../support/command.ts";
import { waitFor } from "../support/wait-for.ts";
import { Slurm, USER } from "./slurm.ts";

/** The real program, behind a gate at which a test can keep one call waiting. */
function gated(program: string): string {
  return `#!/bin/sh
mv ${program}-gate gate-reached 2>/dev/null || exec /usr/bin/${program} "$@"
input=$(cat)
while [ -e gate-reached ]; do sleep 0.1; done
printf '%s\\n' "$input" | /usr/bin/${program} "$@"
`;
}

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
    for (const program of ["sbatch", "scontrol"])
      await writeFile(join(dir, "bin", program), gated(program), { mode: 0o755 });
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

  /** Resolves once the agent's next call of the program waits at the gate, with the way to let it go on. */
  async stopAtGate(program: string, provoke: () => Promise<unknown>): Promise<() => Promise<void>> {
    const reached = join(this.slurm.work, "gate-reached");
    await writeFile(join(this.slurm.work, `${program}-gate`), "");
    await provoke();
    await waitFor(`${program} to be called`, () => existsSync(reached));
    return () => rm(reached);
  }

  showLogOnFailure(): void {
    onTestFailed(() => console.error(this.agent.output));
  }
}
