import { type ChildProcess, execFile, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { chmod, cp, mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { hostname, tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { freePort } from "../../src/sandbox/free-port.ts";
import { waitFor } from "../support/wait-for.ts";

/** Every Debian has it. */
export const USER = "nobody";

/** A real slurmctld and two real slurmds, with their own munge key and no slurmdbd, all in one temporary folder. */
export class Slurm {
  readonly dir: string;
  /** Where jobs may write. */
  readonly work: string;
  readonly env: { SLURM_CONF: string };
  controller!: ChildProcess;
  readonly #daemons: ChildProcess[] = [];

  /** The caller must `stop` it. */
  static async start(): Promise<Slurm> {
    const slurm = new Slurm(await mkdtemp(join(tmpdir(), "berth-slurm-")));
    await slurm.#start().catch((error) => slurm.stop().then(() => Promise.reject(error)));
    return slurm;
  }

  private constructor(dir: string) {
    this.dir = dir;
    this.work = join(dir, "work");
    this.env = { SLURM_CONF: join(dir, "slurm.conf") };
  }

  /** As root, which is Slurm's administrator. */
  async run(program: string, ...args: string[]): Promise<string> {
    const options = { env: { ...process.env, ...this.env }, cwd: this.work };
    return (await promisify(execFile)(program, args, options)).stdout.trim();
  }

  /** Some columns of each submission with this name, oldest first. */
  async jobs(name: string, format = "%T"): Promise<string[]> {
    const output = await this.run("squeue", "-h", "-t", "all", "-S", "i", `--name=${name}`, "-o", format);
    return output.split("\n").filter(Boolean);
  }

  /** The lines of a file that jobs write, which may not exist. */
  async lines(name: string): Promise<string[]> {
    return (await readFile(join(this.work, name), "utf8").catch(() => "")).split("\n").filter(Boolean);
  }

  async crash(): Promise<void> {
    this.controller.kill("SIGKILL");
    await once(this.controller, "exit");
  }

  async startController(): Promise<void> {
    this.controller = this.#spawn("slurmctld", "-D");
    await waitFor("slurmctld to answer", async () => /is UP/.test(await this.run("scontrol", "ping")));
  }

  /** Returns the way to put back what slurmctld has saved by now, as if it had saved nothing since. */
  async keepSavedState(): Promise<() => Promise<void>> {
    const [saved, copy] = [join(this.dir, "state", "job_state"), join(this.dir, "job_state.copy")];
    await waitFor("a copy of the state", () => cp(saved, copy).then(() => true));
    return () => cp(copy, saved);
  }

  async stop(): Promise<void> {
    const alive = this.#daemons.filter(({ exitCode, signalCode }) => exitCode === null && !signalCode);
    await Promise.all(alive.map((daemon) => daemon.kill("SIGKILL") && once(daemon, "exit")));
    await rm(this.dir, { recursive: true, force: true, maxRetries: 3 });
  }

  async #start(): Promise<void> {
    const { dir } = this;
    await Promise.all([mkdir(this.work), mkdir(join(dir, "state")), chmod(dir, 0o755)]);
    await chmod(this.work, 0o777);
    await writeFile(join(dir, "key"), randomBytes(64), { mode: 0o600 });
    // Slurm wants a device for each GPU. These are twins of /dev/null.
    for (const n of [0, 1]) await this.run("mknod", join(dir, `gpu${n}`), "c", "1", "3");
    await writeFile(join(dir, "gres.conf"), `NodeName=gpu1 Name=gpu Type=a100 File=${dir}/gpu[0-1]\n`);
    await writeFile(this.env.SLURM_CONF, await configIn(dir));

    const files = [`--socket=${dir}/munge`, `--key-file=${dir}/key`, `--pid-file=${dir}/munge.pid`];
    this.#spawn("munged", "--foreground", ...files, `--seed-file=${dir}/seed`);
    await waitFor("munged to answer", () => this.run("munge", "--no-input", files[0]!));
    await this.startController();
    for (const node of ["cpu1", "gpu1"]) this.#spawn("slurmd", "-D", "-N", node);
    await waitFor("the nodes to be idle", () => this.run("sinfo", "-hN", "-n", "cpu1,gpu1", "-o", "%T"), {
      until: (states) => /^(idle\n?)+$/.test(states),
    });
  }

  #spawn(program: string, ...args: string[]): ChildProcess {
    const daemon = spawn(program, args, {
      env: { ...process.env, ...this.env },
      cwd: this.dir,
      stdio: "ignore",
    });
    this.#daemons.push(daemon);
    return daemon;
  }
}

async function configIn(dir: string): Promise<string> {
  const [host] = hostname().split(".");
  const node = async (name: string) =>
    `NodeName=${name} NodeAddr=127.0.0.1 Port=${await freePort()} CPUs=16 RealMemory=16384`;
  return `ClusterName=test
SlurmctldHost=${host}(127.0.0.1)
SlurmctldPort=${await freePort()}
SlurmUser=root
AuthInfo=socket=${dir}/munge
StateSaveLocation=${dir}/state
SlurmdSpoolDir=${dir}/spool-%n
SlurmctldPidFile=${dir}/slurmctld.pid
SlurmdPidFile=${dir}/%n.pid
SlurmctldLogFile=${dir}/slurmctld.log
SlurmdLogFile=${dir}/%n.log
JobCompType=jobcomp/filetxt
JobCompLoc=${dir}/completions
MailProg=/bin/true
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=100
GresTypes=gpu
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,bf_interval=1,sched_interval=1
MessageTimeout=3
MinJobAge=10
${await node("cpu1")} NodeHostname=${host} Features=avx,ib
${await node("gpu1")} NodeHostname=${host} Gres=gpu:a100:2
${await node("broken1")} State=DOWN
PartitionName=main Nodes=cpu1,broken1 Default=YES
PartitionName=gpu Nodes=gpu1
`;
}
