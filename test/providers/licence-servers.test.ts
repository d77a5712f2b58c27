import { readFileSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { SECOND } from "../../src/core/base/duration.ts";
import { flexlm, parseLmstat } from "../../src/providers/kinds/flexlm.ts";
import { seatsOf } from "../../src/providers/kinds/licence-server.ts";
import { parseRlmstat, rlm } from "../../src/providers/kinds/rlm.ts";
import { processesMentioning } from "../support/processes.ts";
import { scripts, skipAhead, suppliesOf, usersOf } from "./setup.ts";

const fixture = (name: string) => readFileSync(new URL(`fixtures/${name}`, import.meta.url), "utf8");
const [LMSTAT, RLMSTAT] = [fixture("lmstat.txt"), fixture("rlmstat.txt")];

describe("lmstat", () => {
  test.for([LMSTAT, LMSTAT.replaceAll("\n", "\r\n"), LMSTAT + LMSTAT])(
    "is read, though a server is down",
    (text) => {
      expect(seatsOf(parseLmstat(text), "MATLAB")).toEqual({ total: 10, inUse: 4 });
      expect(seatsOf(parseLmstat(text), "SIMULINK")).toEqual({ total: 1, inUse: 1 });
    },
  );

  test.for<[string, string, RegExp]>([
    ["Viewer", LMSTAT, /Uncounted/],
    ["Compiler", LMSTAT, /unsupported by licensed server/],
    ["matlab", LMSTAT, /set "feature: MATLAB"/],
    ["MATLAB", LMSTAT + usersOf("MATLAB", 3, 0), /listed twice/],
    ["MATLAB", "Users of MATLAB:  (Total of 10 licenses issued;  Total of 1", /no count/],
    ["MATLAB", "Error getting status: Cannot connect to license server (-15,570)", /Cannot connect/],
    ["MATLAB", "", /does not list MATLAB$/],
  ])("%s is unknown (%#)", ([feature, text, cause]) => {
    expect(() => seatsOf(parseLmstat(text), feature)).toThrow(cause);
  });
});

describe("rlmstat", () => {
  test.for([RLMSTAT, RLMSTAT.replaceAll("\n", "\r\n"), RLMSTAT + RLMSTAT])(
    "is read, for every vendor",
    (text) => {
      expect(Object.fromEntries(parseRlmstat(text).features)).toEqual({
        solver: { total: 15, inUse: 5 },
        solver_gui: { total: 3, inUse: 2 },
        viewer: "it is uncounted",
        mesher: { total: 2, inUse: 2 },
      });
    },
  );

  test('a server that is down is unknown, for all its "No error"', () => {
    const status = parseRlmstat('Error connecting to "rlm" server\n\nNo error\n');
    expect(() => seatsOf(status, "solver")).toThrow("Error connecting");
  });
});

describe("the status command", () => {
  const features = ["MATLAB", "SIMULINK"].map((name) => ({ name, server: "27000@lic1; touch hacked" }));

  test("runs once for all features and callers, again when that is old, and always for a lease", async () => {
    const folder = scripts();
    folder.write("status", LMSTAT);
    const program = folder.script("lmutil", 'echo "$#: $*" >> runs; cat status; exit 3');
    const [matlab, simulink] = suppliesOf(flexlm, { program, features });
    const read = await Promise.all([matlab!.read("recent", []), simulink!.read("recent", [])]);
    expect(read).toMatchObject([{ total: 10 }, { total: 1 }]);
    await matlab!.read("recent", []);
    expect(folder.lines("runs")).toEqual(["4: lmstat -a -c 27000@lic1; touch hacked"]);

    skipAhead(5 * SECOND);
    const polled = matlab!.read("recent", []);
    await setImmediate();
    await Promise.all([polled, matlab!.read("fresh", []), simulink!.read("fresh", [])]);
    expect(folder.lines("runs")).toHaveLength(3);
  });

  test("is rlmstat for RLM", async () => {
    const folder = scripts();
    folder.write("rlmstat", RLMSTAT);
    const program = folder.script("rlmutil", 'cat "$1"');
    const [solver] = suppliesOf(rlm, { program, features: [{ name: "solver", server: "5053@lic1" }] });
    expect(await solver!.read("fresh", [])).toMatchObject({ total: 15, inUse: 5 });
  });

  test("is ended with its children when it hangs", async () => {
    const folder = scripts();
    const program = folder.script("lmutil", `cat status; ${folder.script("child", "sleep 60; :")}; :`);
    folder.write("status", LMSTAT);
    const [matlab] = suppliesOf(flexlm, { program, features, timeout: "0.3s" });
    await expect(matlab!.read("fresh", [])).rejects.toThrow("lmutil did not finish within 0.3s");
    await vi.waitFor(() => expect(processesMentioning(folder.path)).toEqual([]));
  });

  test("is a failure when it is missing, or never stops printing", async () => {
    const read = (program: string) => suppliesOf(flexlm, { program, features })[0]!.read("fresh", []);
    await expect(read("/nowhere/lmutil")).rejects.toThrow("lmutil cannot be run (ENOENT)");
    await expect(read(scripts().script("lmutil", "yes"))).rejects.toThrow("more than 16 MiB");
  });
});

test.for<[object, RegExp]>([
  [{}, /features: must be a list/],
  [{ features: [{ name: "a/b", server: "1@h" }] }, /features.0.name/],
  [{ features: [{ name: "a", server: "-h" }] }, /features.0.server: must be PORT@HOST/],
  [{ features: new Array(2).fill({ name: "a", server: "1@h" }) }, /names must differ/],
  [{ features: [{ name: "a", server: "1@h" }], timeout: 30 }, /timeout: must be a duration/],
  [{ features: [{ name: "a", server: "1@h" }], tokens: [] }, /"tokens"/],
])("the config %j is refused", ([config, cause]) => {
  expect(() => suppliesOf(flexlm, config)).toThrow(cause);
});
