import { z } from "zod";
import { SECOND } from "../../core/base/duration.ts";
import { runProgram } from "../../providers/kinds/program.ts";
import { VARIABLES } from "../layout.ts";
import { ResultUri, TaskState } from "../report.ts";
import { CALL_TIMEOUT_MS, type Context, Fault, type TaskStatus, type Vendor } from "./vendor.ts";

/** EX_NOINPUT and EX_NOPERM. Any other failure is an outage. */
const KINDS = new Map<number, Fault["kind"]>([
  [66, "unknown-task"],
  [77, "credentials"],
]);

const Program = z.tuple([z.string().min(1)], z.string());

/** Many languages write an absent value as null. */
const Output = z.object({
  state: TaskState,
  position: z.int().min(1).nullish(),
  estimateSeconds: z.number().nullish(),
  resultUri: ResultUri.nullish(),
});

/** Any other queue, through a program that prints one task's state. */
export function command({ variables }: Context): Vendor {
  const program = parseProgram(VARIABLES.command, variables[VARIABLES.command]);

  async function cancel(id: string): Promise<void> {
    await run(
      "the cancel command",
      parseProgram(VARIABLES.cancelCommand, variables[VARIABLES.cancelCommand]),
      id,
    );
  }

  async function look(id: string): Promise<TaskStatus> {
    const stdout = await run("the probe's command", program, id);
    const output = Output.safeParse(parseJson(stdout));
    if (!output.success) {
      const field = output.error.issues[0]?.path[0];
      const what = field === undefined ? "no JSON object" : `a bad ${String(field)}`;
      throw new Fault("outage", `the probe's command printed ${what}`);
    }
    const { state, position, estimateSeconds, resultUri } = output.data;
    return {
      state,
      position: position ?? undefined,
      depth: position ?? undefined,
      estimateMs: estimateSeconds == null ? undefined : estimateSeconds * SECOND,
      resultUri: resultUri ?? undefined,
    };
  }

  return { looksPerSecond: 2, look, cancel };
}

async function run(title: string, program: z.infer<typeof Program>, id: string): Promise<string> {
  // In a variable, where no id can pass for a flag.
  const { code, stdout } = await runProgram(program, CALL_TIMEOUT_MS, { BERTH_TASK_ID: id }).catch(
    ({ message }: Error) => Promise.reject(new Fault("outage", message)),
  );
  // What it printed may hold a secret, so only the code is passed on.
  if (code !== 0) throw new Fault(KINDS.get(code) ?? "outage", `${title} exited with ${code}`);
  return stdout;
}

function parseProgram(variable: string, text = ""): z.infer<typeof Program> {
  const program = Program.safeParse(text.trim().startsWith("[") ? parseJson(text) : [text.trim()]);
  if (program.success) return program.data;
  throw new Fault("unknown-task", `${variable} must be a program, or a JSON list of it and its arguments`);
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
