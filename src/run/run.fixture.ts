import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { readFlags } from "./flags.ts";
import { readJobFile } from "./job-file.ts";
import { objectsOf } from "./objects.ts";
import { settle } from "./settle.ts";

export const NOW = new Date(2027, 0, 15, 9, 30).getTime();
export const ID = 123_456_789;
const SUBMITTER = { now: NOW, environment: { TOKEN: "secret" } };

/** What `berth run` makes of a file's text, or of a command's words. */
export function made(source, stated = {}, args = []) {
  const { selector, ...rest } = stated;
  const flags = { ...readFlags({ image: "busybox", ...rest }, SUBMITTER), selector };
  const isCommand = Array.isArray(source);
  const reading = isCommand
    ? { settings: {}, program: { kind: "command", words: source }, notes: [] }
    : readJobFile(source, args, flags, SUBMITTER);
  const request = settle(reading, flags, isCommand ? (source[0] ?? "") : "dir/My Job.sh", ID);
  const [job, service] = JSON.parse(JSON.stringify(objectsOf(request, undefined)));
  const pod = job.spec.template.spec;
  const [container] = pod.containers;
  const env = Object.fromEntries(container.env.map(({ name, value = "INDEX" }) => [name, value]));
  const { requests } = container.resources;
  return {
    request,
    job,
    service,
    pod,
    container,
    env,
    requests,
    marks: job.metadata.annotations,
    notes: reading.notes,
  };
}

/** A bash script, whose directives begin on line 2. */
export function script(directives, body = "true", shebang = "#!/bin/bash") {
  return [shebang, ...directives.map((it) => `#SBATCH ${it}`), body, ""].join("\n");
}

/** Starts one pod's container as a process, with its arguments expanded as the kubelet's are. */
export function startPod({ container }, index = 0) {
  const scratch = mkdtempSync(join(tmpdir(), "berth-pod-"));
  const env = { PATH: process.env.PATH, HOME: scratch, JOB_COMPLETION_INDEX: `${index}` };
  const expand = (text) =>
    text.replace(/\$\$|\$\(([^)]*)\)/g, (all, name) => (name === undefined ? "$" : (env[name] ?? all)));
  for (const { name, value } of container.env) env[name] = value === undefined ? `${index}` : expand(value);
  const command = container.command.map((word) => word.replace("/tmp/berth.", `${scratch}/`));
  const [program, ...args] = [...command, ...(container.args ?? [])].map(expand);
  const child = spawn(program, args, {
    env,
    cwd: scratch,
    detached: true,
    stdio: ["ignore", "pipe", "pipe"],
  });
  const streams = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"])
    child[name].setEncoding("utf8").on("data", (text) => (streams[name] += text));
  // What is left of a container ends with its first process.
  const killAll = () => {
    try {
      process.kill(-child.pid, "SIGKILL");
    } catch {}
  };
  child.on("exit", killAll);
  onTestFinished(() => {
    if (child.exitCode === null) killAll();
    rmSync(scratch, { recursive: true });
  });
  const ended = once(child, "close").then(([code]) => ({ code, ...streams }));
  return {
    ended,
    /** Sends SIGTERM once it has printed something. */
    async notify() {
      await once(child.stdout, "data");
      child.kill("SIGTERM");
      return ended;
    },
  };
}
