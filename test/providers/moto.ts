import { freePort } from "../../src/sandbox/free-port.ts";
import { Supervisor } from "../../src/sandbox/supervisor.ts";
import { useComponent } from "../support/component.ts";
import "../support/loopback-only.js";
import { findPython } from "../support/python.ts";

/** Runs moto, a mock of AWS, for the tests of this file or `describe` block. */
export function useMoto(): () => { readonly url: string } {
  return useComponent(async () => {
    const python = await findPython();
    const supervisor = await Supervisor.create("berth-moto-");
    const port = await freePort();
    const url = `http://127.0.0.1:${port}`;
    await supervisor
      .start(python, ["-m", "moto.server", "--host=127.0.0.1", `--port=${port}`], () =>
        fetch(`${url}/moto-api/`),
      )
      .catch((error) => supervisor.stop().then(() => Promise.reject(error)));
    return { url, crashed: supervisor.crashed, stop: () => supervisor.stop() };
  });
}
