import type { BatchScript, Request } from "../request/request.ts";
import { countsFromZero, indexCode } from "../request/task-array.ts";
import { refuse } from "../request/values.ts";
import { STAND_INS } from "../slurm/stand-ins.ts";

// What the user wrote is always an argument of this shell code, and never a part of it.

interface Entrypoint {
  readonly command?: readonly string[];
  readonly args?: readonly string[];
}

/** A plain command needs no shell in its image, unless its array's indexes have to be worked out. */
export function entrypointOf(request: Request): Entrypoint {
  const { program, array } = request;
  const indexing = array && !countsFromZero(array) ? indexCode(array) : [];
  if (program.kind === "script") {
    const code = [...indexing, ...variableCode(request), ...fileCode(), ...startCode(program)];
    // Only bash lets a process in the background have SIGINT.
    const shell = program.shell === "bash" ? "bash" : "sh";
    return { command: [shell, "-c", code.join("\n"), "berth"], args: [program.text, ...program.args] };
  }
  const { words } = program;
  if (indexing.length === 0) return words.length > 0 ? { command: words } : {};
  if (words.length === 0) refuse("an array whose indexes do not count from 0 needs a command, after --");
  return { command: ["sh", "-c", [...indexing, 'exec "$@"'].join("\n"), "berth"], args: words };
}

function variableCode({ name, nodes, array }: Request): string[] {
  const host = (index: string): string => (nodes > 1 ? `${name}-${index}.${name}` : `${name}-${index}`);
  const own = host("$JOB_COMPLETION_INDEX");
  return [
    nodes > 1
      ? `hosts=${host("0")} i=1; while [ $i -lt ${nodes} ]; do hosts=$hosts,${host("$i")} i=$((i + 1)); done`
      : `hosts=${own}`,
    `export SLURM_JOB_NODELIST="$hosts" SLURM_NODELIST="$hosts" SLURMD_NODENAME="${own}" SLURM_SUBMIT_DIR="$PWD"`,
    ...(array ? ["SLURM_JOB_ID=$((SLURM_JOB_ID + JOB_COMPLETION_INDEX)); SLURM_JOBID=$SLURM_JOB_ID"] : []),
  ];
}

/** Saves the script, beside the commands that it expects. The user's TMPDIR may not exist yet. */
function fileCode(): string[] {
  return [
    "folder=$(mktemp -d /tmp/berth.XXXXXX) || exit",
    ...Object.entries(STAND_INS).map(
      ([name, code]) => `cat >$folder/${name} <<'END'\n#!/bin/sh\n${code}\nEND`,
    ),
    "chmod +x $folder/*",
    `printf %s "$1" >$folder/batch-script; shift`,
    "PATH=$folder:$PATH",
  ];
}

/** The kubelet sends SIGTERM to this shell alone, which passes on the script's signal, and exits as the script does. */
function startCode({ interpreter, shell, signal }: BatchScript): string[] {
  const { name, shellOnly } = signal;
  // A shell that died of the signal would take the container with it, while its command was still saving its work.
  // A script that was cut short has not succeeded. Its own trap replaces this one.
  const patience = `trap 'set -- $?; wait; exit $(($1 ? $1 : 143))' ${name}`;
  // A login shell sets PATH anew.
  const prelude = shell ? ["-c", `PATH=$(dirname "$0"):$PATH; ${patience}; . "$0"`] : [];
  const start = [...interpreter, ...prelude].map(quoted).join(" ");
  const tell = `${shellOnly ? "" : `kill -${name} -$$ 2>/dev/null || `}kill -${name} $!`;
  return [
    `trap 'trap "" TERM ${name}; ${tell}; wait $!; exit $?' TERM`,
    `(trap - INT QUIT; exec ${start} $folder/batch-script "$@") &`,
    "wait $!",
  ];
}

function quoted(word: string): string {
  return /^[\w/.-]+$/.test(word) ? word : `'${word.replaceAll("'", String.raw`'\''`)}'`;
}
