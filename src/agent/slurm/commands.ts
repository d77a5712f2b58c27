import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { promisify } from "node:util";

const TIME_LIMIT_SECONDS = 60;
const MOST_OUTPUT_BYTES = 256 * 2 ** 20;
/** All that a command gets of the agent's environment. sbatch hands its own on to the job. */
const PASSED_ON = ["PATH", "LANG", "SLURM_CONF", "SLURM_CONF_SERVER"];

export interface UnixUser {
  readonly name: string;
  readonly uid: number;
  readonly gid: number;
  readonly home: string;
}

export async function lookUpUser(name: string): Promise<UnixUser> {
  const { stdout } = await promisify(execFile)("getent", ["passwd", "--", name]).catch(() => {
    throw new Error(`there is no user ${name}`);
  });
  const [found = name, , uid, gid, , home = "/"] = stdout.split(":");
  return { name: found, uid: Number(uid), gid: Number(gid), home };
}

export class CommandError extends Error {
  /** It was killed at its time limit. What it asked for may still take effect. */
  readonly timedOut: boolean;
  /** The complaint is the program's own, and not that of sudo or another wrapper. */
  readonly own: boolean;
  /** Each line of the complaint, without the program's name. */
  readonly lines: readonly string[];

  constructor(program: string, stderr: string, timedOut: boolean) {
    const lines = stderr
      .replaceAll(`${program}: `, "")
      .replace(/^error: /gm, "")
      .trim()
      .split("\n");
    const said = lines.join("; ");
    super(`${program}: ${said || (timedOut ? `no answer in ${TIME_LIMIT_SECONDS} seconds` : "failed")}`);
    this.lines = lines;
    this.timedOut = timedOut;
    this.own = stderr.split("\n").some((line) => line.startsWith(`${program}: `));
  }
}

/** Runs Slurm's commands as the jobs' user, with no shell. So a script's directives can do nothing that its job could not. */
export class Commands {
  readonly #prefix: readonly string[];

  constructor(user: UnixUser, workDir: string) {
    const environment = [
      ...PASSED_ON.flatMap((key) => (process.env[key] === undefined ? [] : `${key}=${process.env[key]}`)),
      ...[`HOME=${user.home}`, `USER=${user.name}`, `LOGNAME=${user.name}`],
    ];
    this.#prefix = [
      ...becoming(user),
      ...["env", "--ignore-environment", `--chdir=${workDir}`, ...environment],
      // The agent may not signal another user's process, and may be dead when the time is up.
      ...["timeout", "--signal=KILL", `${TIME_LIMIT_SECONDS}`],
    ];
  }

  run(program: string, args: readonly string[], input = ""): Promise<string> {
    const [first, ...rest] = [...this.#prefix, program, ...args];
    const options = { cwd: "/", env: { PATH: process.env.PATH }, maxBuffer: MOST_OUTPUT_BYTES };
    return new Promise((resolve, reject) => {
      const child = execFile(first!, rest, options, (error, stdout, stderr) => {
        if (!error) return resolve(stdout);
        const cause = typeof error.code === "string" ? error.message : stderr;
        reject(new CommandError(program, cause, error.signal === "SIGKILL" || error.code === 137));
      });
      // A command that fails may not read it all.
      child.stdin?.on("error", () => {}).end(input);
    });
  }

  /** A job's name can hold any text, so the columns are divided by something that its owner cannot guess. */
  async table<Field extends string>(
    program: "squeue" | "sinfo",
    args: readonly string[],
    fields: readonly Field[],
  ): Promise<Record<Field, string>[]> {
    const divider = `|${randomBytes(6).toString("hex")}|`;
    const format = `--Format=${fields.map((field) => `${field}:${divider}`).join(",")}`;
    const output = await this.run(program, ["--noheader", "--all", ...args, format]);
    const rows = output.split(`${divider}\n`).slice(0, -1);
    return rows.map((row) => {
      const cells = row.split(divider);
      return Object.fromEntries(fields.map((field, i) => [field, cells[i]?.trim() ?? ""])) as Record<
        Field,
        string
      >;
    });
  }
}

function becoming({ name, uid, gid }: UnixUser): string[] {
  const own = process.getuid?.();
  if (own === uid) return [];
  if (own === 0) return ["setpriv", `--reuid=${uid}`, `--regid=${gid}`, "--init-groups", "--"];
  return ["sudo", "--non-interactive", `--user=${name}`, "--"];
}
