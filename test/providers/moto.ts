import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { findProgram, MissingComponent } from "../../src/sandbox/binaries.ts";
import { freePort } from "../../src/sandbox/free-port.ts";
import { Supervisor } from "../../src/sandbox/supervisor.ts";
import { useComponent } from "../support/component.ts";

/** Runs moto, a mock of AWS, for the tests of this file or `describe` block. */
export function useMoto(): () => { readonly url: string } {
  return useComponent(async () => {
    const { XDG_CACHE_HOME, PATH = "" } = process.env;
    const virtualenv = join(XDG_CACHE_HOME || join(homedir(), ".cache"), "berth", "moto");
    const program = findProgram("moto_server", [join(virtualenv, "bin"), ...PATH.split(delimiter)]);
    if (!program)
      throw new MissingComponent("These tests need moto_server. .ci/run shows how to install it.");

    const supervisor = await Supervisor.create("berth-moto-");
    const port = await freePort();
    const url = `http://127.0.0.1:${port}`;
    await supervisor
      .start(program, ["--host=127.0.0.1", `--port=${port}`], () => fetch(`${url}/moto-api/`))
      .catch((error) => supervisor.stop().then(() => Promise.reject(error)));
    return { url, crashed: supervisor.crashed, stop: () => supervisor.stop() };
  });
}
